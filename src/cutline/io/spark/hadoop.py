"""Any file system that Spark knows, for listing files by the same rules as on the local one."""

from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from cutline.errors import InputError
from cutline.io.formats.listing import DISK, Disk, Kind


class Hadoop(Disk):
    def __init__(self, system: Any, make_path: Any) -> None:
        self._system, self._path = system, make_path
        self._kinds: dict[Path, Kind | None] = {}

    def names(self, folder: Path) -> list[str]:
        try:
            entries = {one.getPath().getName(): one for one in self._system.listStatus(self._at(folder))}
        except Py4JJavaError as error:
            raise _unreadable(folder, error) from None
        self._kinds |= {folder / name: _kind(status) for name, status in entries.items()}
        return list(entries)

    def kind(self, path: Path) -> Kind | None:
        if path not in self._kinds:
            try:
                at = self._at(path)
                self._kinds[path] = _kind(self._system.getFileStatus(at)) if self._system.exists(at) else None
            except Py4JJavaError as error:
                raise _unreadable(path, error) from None
        return self._kinds[path]

    def exists(self, path: Path) -> bool:
        try:
            return self.kind(path) is not None
        except InputError:
            return False

    def real(self, path: Path) -> Path:
        return path

    def _at(self, path: Path) -> Any:
        return self._path(None, None, path.as_posix())


def locate(session: SparkSession, given: str) -> tuple[Disk, str, Path]:
    """The file system, its address, and the absolute path on it."""
    spark: Any = session
    make_path = spark._jvm.org.apache.hadoop.fs.Path
    system = make_path(given).getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
    uri = system.makeQualified(make_path(given)).toUri()
    if uri.getScheme() == "file":
        return DISK, "file:", Path(uri.getPath() if given.startswith("file:") else given).absolute()
    return Hadoop(system, make_path), f"{uri.getScheme()}://{uri.getAuthority() or ''}", Path(uri.getPath())


def _kind(status: Any) -> Kind:
    return "folder" if status.isDirectory() else "file" if status.getLen() else "empty"


def _unreadable(path: Path, error: Py4JJavaError) -> InputError:
    return InputError(
        "data.file.unreadable", source=path.as_posix(), reason=error.java_exception.getMessage()
    )
