"""`cutline init`."""

from __future__ import annotations

from pathlib import Path

from cutline.api.command import command
from cutline.api.hints import (
    PathLike,
)
from cutline.errors import InputError
from cutline.io.formats.listing import local_path
from cutline.io.writing.files import write_atomically
from cutline.language.catalog import Translator


@command
def init(
    path: PathLike = "policy.toml",
    *,
    lang: str | None = None,
) -> Path:
    """Writes a commented policy file to start from.

    Parameters
    ----------
    path : path, default "policy.toml"
        A file that does not exist yet.
    lang : {"en", "zh"}, optional
        The language of the comments. By default it is the system's.

    Returns
    -------
    pathlib.Path
        The file.

    Examples
    --------
    >>> import cutline
    >>> cutline.init().name
    'policy.toml'
    """
    target = local_path(path)
    if target.exists():
        raise InputError("init.exists", path=path)
    write_atomically(target, Translator(flags=True)("init.policy").encode())
    return target
