"""Which files a folder or a glob stands for. Only files that are known to hold no rows are passed over."""

import glob
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from statistics import mode
from typing import Literal, TypeAlias

from cutline.errors import InputError, did_you_mean

Kind: TypeAlias = Literal["folder", "file", "empty"]

# What Hadoop, Spark, object stores, Office and file managers write beside data: files or whole folders.
_BOOKKEEPING = re.compile(
    r"""\..* | ~\$.* | .*_\$folder\$ | thumbs\.db | desktop\.ini | __macosx | __pycache__
    | _(success|done|logs|metadata|common_metadata|spark_metadata|delta_log|temporary|impala_insert_staging)
    | _(started|committed)_.* | _(task_)?tmp[._].*""",
    re.IGNORECASE | re.VERBOSE,
)
# Files that hold no rows. A folder may bear such a name, as `site=example.md` does.
_NO_ROWS = re.compile(
    r"""_?manifest(\.json)? | .*\.(crc|md5|sha1|sha256|csv\.metadata)
    | (readme|license|changelog)(\.txt|\.pdf)?
    | .*\.(md|rst|html?|py|ipynb|r|rmd|sh|toml|ya?ml|png|jpe?g|svg)""",
    re.IGNORECASE | re.VERBOSE,
)
_REPORT = re.compile(rb'\{\r?\n  "schema": \d+,\s+"command": ')
_UNFINISHED = re.compile(r".*\.(part|partial|filepart|crdownload|tmp|inprogress|_copying_)", re.IGNORECASE)
FORMATS = {
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "workbook"),
    "orc": "orc",
    "avro": "avro",
}
_SUFFIXES = re.compile(
    rf"(\.({'|'.join(FORMATS)}|txt|gz|bz2|xz|zip|zst|lz4|snappy|deflate|bak|old|orig)|~)+$"
)


class Disk:
    """The local file system. Spark has another with the same methods."""

    def names(self, folder: Path) -> list[str]:
        try:
            return [entry.name for entry in folder.iterdir()]
        except OSError as error:
            raise InputError("data.file.unreadable", source=folder, reason=error.strerror) from None

    def kind(self, path: Path) -> Kind | None:
        """None where there is nothing, not even a broken link."""
        try:
            found = path.stat()
        except OSError as error:
            if isinstance(error, PermissionError) or os.path.lexists(path):
                raise InputError("data.file.unreadable", source=path, reason=error.strerror) from None
            return None
        return "folder" if stat.S_ISDIR(found.st_mode) else "file" if found.st_size else "empty"

    def exists(self, path: Path) -> bool:
        return os.path.lexists(path)

    def real(self, path: Path) -> Path:
        return Path(os.path.realpath(path))


DISK = Disk()


def local_path(given: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises on a name like ~$book.xlsx)


def list_files(given: str) -> list[Path]:
    """The data files in a folder or matched by a glob, in order, without the empty ones."""
    path = local_path(given)
    if glob.escape(given) == given and not (given and DISK.kind(path)):
        hint = did_you_mean(path.name, (near.name for near in path.parent.glob("*")))
        raise InputError("data.file.not_found", source=given, hint=hint)
    if files := data_files(path, DISK):
        return files
    raise InputError("data.file.no_files", source=given)


def data_files(path: Path, disk: Disk) -> list[Path]:
    """As `list_files`, on any file system. A file that links lead to several times counts once."""
    matched = _matching(Path(path.anchor), path.parts[bool(path.anchor) :], disk)
    found = [one for match in matched for one in _walk(match, disk) if disk.kind(one) == "file"]
    found = [file for file in found if file == path or not _holds_no_rows(file, disk)]
    places: dict[Path, Path] = {}
    for file in sorted(found, key=lambda file: (-str(file).count("="), file)):  # keeps a partition's own path
        places.setdefault(disk.real(file), file)
    files = sorted(places.values())
    if files != [path]:
        _refuse_old_versions({file.parent for file in places}, disk)
        for file in files:
            if _UNFINISHED.fullmatch(file.name):
                raise InputError("data.file.unfinished", source=file)
        _refuse_copies(files, path, is_folder=disk.kind(path) == "folder")
    return files


def is_passed_over(member: str) -> bool:
    """For a file's path inside an archive."""
    names = member.split("/")
    return any(map(_BOOKKEEPING.fullmatch, names)) or bool(_NO_ROWS.fullmatch(names[-1]))


def format_of(file: Path) -> str | None:
    """What the suffix says, under that of any compression."""
    suffixes = _SUFFIXES.search(file.name.lower())
    return next(filter(None, map(FORMATS.get, suffixes[0].split(".")[::-1])), None) if suffixes else None


def table_format(folder: Path, disk: Disk) -> str | None:
    """The kind of table that this folder is the root of, if it keeps old versions of its rows."""
    for marker, name in (("_delta_log", "delta"), (".hoodie", "hudi")):
        if disk.exists(folder / marker):
            return name
    metadata = folder / "metadata"
    if not (disk.exists(folder / "data") and disk.exists(metadata) and disk.kind(metadata) == "folder"):
        return None
    return (
        "iceberg" if any(one.endswith((".avro", ".metadata.json")) for one in disk.names(metadata)) else None
    )


def _holds_no_rows(file: Path, disk: Disk) -> bool:
    """A report may have been saved beside its data."""
    if file.suffix == ".json" and disk is DISK:
        with suppress(OSError), file.open("rb") as opened:
            if _REPORT.match(opened.read(100)):
                return True
    return bool(_NO_ROWS.fullmatch(file.name))


def _matching(path: Path, parts: Sequence[str], disk: Disk) -> Iterator[Path]:
    """As `glob`, which would pass over a folder that it cannot read."""
    if not parts:
        yield path
    elif disk.kind(path) == "folder":
        part, *rest = parts
        if part == "**":
            matches = list(_walk(path, disk)) if rest else [path]
        elif glob.escape(part) == part or disk.exists(path / part):
            matches = [path / part]
        else:
            names = (name for name in disk.names(path) if fnmatch(name, part))
            matches = [
                path / name for name in names if not _BOOKKEEPING.fullmatch(name) or part[0] == name[0] == "."
            ]
        for match in matches:
            yield from _matching(match, rest, disk)


def _walk(path: Path, disk: Disk, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The path and all that is under it. `above` stops links that lead in a circle."""
    yield path
    if disk.kind(path) == "folder" and (real := disk.real(path)) not in above:
        for name in disk.names(path):
            if not _BOOKKEEPING.fullmatch(name):
                yield from _walk(path / name, disk, above | {real})


def _refuse_old_versions(folders: set[Path], disk: Disk) -> None:
    for folder in sorted(folders.union(*(one.parents for one in folders))):
        if table_format(folder, disk):
            raise InputError("data.file.versioned", source=folder)


def _refuse_copies(files: list[Path], given: Path, is_folder: bool) -> None:
    """Files that differ only in their suffix, or a folder of several formats, likely hold rows twice."""
    stems: dict[tuple[Path, str], Path] = {}
    typed = next(filter(format_of, files), None)
    for file in files:
        other = stems.setdefault((file.parent, file.name[: len(_SUFFIXES.sub("", file.name.lower()))]), file)
        if is_folder and typed and format_of(file) not in (None, format_of(typed)):
            other = typed
        if other != file:
            commonest = mode(one.suffix for one in files)
            example = (given / "**" if is_folder else given.parent) / f"*{commonest}"
            raise InputError("data.file.mixed", one=other, other=file, example=example)
