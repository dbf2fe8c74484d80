"""Writing so that a failure or Ctrl-C leaves either the whole result or nothing."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cutline.errors import InputError
from cutline.io.formats.listing import local_path

_DRAFT = ".cutline-{}.tmp"


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes a new file, or replaces one and keeps its permissions."""
    with _explained(path):
        target = local_path(path)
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
    target = local_path(path).resolve()
    draft = _draft_in(next(folder for folder in (target, *target.parents) if os.path.lexists(folder)))
    try:
        with _explained(path):
            _refuse_taken(target, path)
            draft.mkdir()
        try:
            yield draft
        except InputError as error:
            if error.key.startswith("data.write.") and str(draft) in str(error.values.get("path")):
                error.values["path"] = os.fspath(path)  # the draft's name would mean nothing
            raise
        with _explained(path):
            _refuse_taken(target, path)
            if target.exists():  # filled in place, as it may be someone's working directory
                _move_entries(draft, target)
                for abandoned in target.glob(_DRAFT.format("*")):
                    shutil.rmtree(abandoned, ignore_errors=True)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_in(folder: Path) -> Path:
    return folder / _DRAFT.format(os.urandom(6).hex())


def _move_entries(source: Path, target: Path) -> None:
    """All of them or none."""
    names = [entry.name for entry in source.iterdir()]
    try:
        for name in names:
            (source / name).rename(target / name)
    except BaseException:
        for name in names:
            (target / name).unlink(missing_ok=True)
        raise


def _refuse_taken(target: Path, path: str | os.PathLike[str]) -> None:
    """The draft that a killed process left behind takes no place."""
    entries = target.iterdir() if target.is_dir() else ()
    if target.is_file() or not all(entry.match(_DRAFT.format("*")) for entry in entries):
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
        key = "full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "failed"
        raise InputError(f"data.write.{key}", path=os.fspath(path), reason=error.strerror) from None
