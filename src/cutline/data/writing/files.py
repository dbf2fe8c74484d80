"""Writing so that a failure or Ctrl-C leaves either the whole result or nothing."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cutline.core.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes a new file, or replaces one and keeps its permissions."""
    with _explained(path):
        target = Path(path).expanduser()
        if target.exists() and not target.is_file():  # a device or pipe, which must not be replaced
            target.write_bytes(content)
            return
        target = target.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        draft = _draft_in(target.parent)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def new_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a folder to fill, which becomes `path` when the block ends without an error."""
    target = Path(path).expanduser().resolve()
    draft = _draft_in(next(folder for folder in (target, *target.parents) if os.path.lexists(folder)))
    try:
        with _explained(path):
            _refuse_taken(target, draft, path)
            draft.mkdir()
        yield draft
        with _explained(path):
            _refuse_taken(target, draft, path)
            if target.exists():  # filled in place, as it may be someone's working directory
                for entry in list(draft.iterdir()):
                    entry.rename(target / entry.name)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_in(folder: Path) -> Path:
    return folder / f".cutline-{os.urandom(6).hex()}.tmp"


def _refuse_taken(target: Path, draft: Path, path: str | os.PathLike[str]) -> None:
    if target.is_file() or (target.exists() and any(entry != draft for entry in target.iterdir())):
        raise InputError("data.write.taken", path=os.fspath(path))


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("data.write.no_folder", path=os.fspath(path), folder=Path(path).parent) from None
    except IsADirectoryError:
        raise InputError("data.write.is_folder", path=os.fspath(path)) from None
    except OSError as error:
        raise InputError("data.write.failed", path=os.fspath(path), reason=error.strerror) from None
