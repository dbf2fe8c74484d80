"""`cutline init`."""

from pathlib import Path

from cutline.api.command import command
from cutline.errors import InputError
from cutline.io.arguments import PathLike
from cutline.io.formats.listing import local_path
from cutline.io.writing.files import write_atomically
from cutline.language.catalog import Translator


@command
def init(path: PathLike = "policy.toml", *, lang: str | None = None) -> Path:
    """Writes a commented policy file to start from, and returns its path."""
    target = local_path(path)
    if target.exists():
        raise InputError("init.exists", path=path)
    write_atomically(target, Translator(flags=True)("init.policy").encode())
    return target
