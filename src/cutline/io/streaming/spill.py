"""Frames put aside on disk, in a file that has no name and so cannot be left behind."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import polars as pl

from cutline.errors import InputError


class Spill:
    def __init__(self) -> None:
        with _explained():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as this object)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, frame: pl.DataFrame) -> Callable[[Sequence[str]], pl.DataFrame]:
        """Returns the function that reads some columns back."""
        return partial(self._read, {name: self._write(column) for name, column in frame.to_dict().items()})

    def _write(self, column: pl.Series) -> tuple[int, int]:
        content = column.to_frame().write_ipc_stream(None, compression="lz4").getbuffer()
        with self._lock, _explained():
            start, written = self._file.seek(0, io.SEEK_END), 0
            while written < len(content):
                written += self._file.write(content[written:])
        return start, len(content)

    def _read(self, places: dict[str, tuple[int, int]], columns: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame([self._read_column(*places[name]) for name in columns])

    def _read_column(self, start: int, size: int) -> pl.Series:
        with self._lock:
            self._file.seek(start)
            content = self._file.read(size)
        return pl.read_ipc_stream(content).to_series()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError("data.large.no_space", folder=tempfile.gettempdir(), reason=error.strerror) from None
