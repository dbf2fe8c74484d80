"""`cutline init`."""

from pathlib import Path

from cutline.commands.command import command
from cutline.commands.options import PathLike
from cutline.core.errors import InputError
from cutline.data.formats.listing import local_path
from cutline.data.writing.files import write_atomically
from cutline.language.catalog import Voice


@command
def init(path: PathLike = "policy.toml", *, lang: str | None = None) -> Path:
    """Writes a commented policy file to start from, and returns its path."""
    target = local_path(path)
    if target.exists():
        raise InputError("init.exists", path=path)
    write_atomically(target, Voice()("init.policy").encode())
    return target
