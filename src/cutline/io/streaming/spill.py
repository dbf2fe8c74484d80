"""A temporary file for what does not fit in memory. It has no name, and goes when its last user does."""

import io
import math
import mmap
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cutline.errors import InputError
from cutline.stats.arrays import Ints
from cutline.stats.rows import Holder, with_arrays

_ALIGNMENT = 64  # bytes; NumPy is slow on numbers that straddle their boundaries


@dataclass(frozen=True)
class _SpilledArray:
    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class Spill:
    def __init__(self) -> None:
        with writing():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives as long as this object)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, frame: pl.DataFrame) -> Callable[[Sequence[str]], pl.DataFrame]:
        """Returns the function that reads some columns back."""
        return partial(
            self._frame, {name: self._keep_column(column) for name, column in frame.to_dict().items()}
        )

    def keep_arrays(self, holder: Holder, order: Ints | None = None) -> Callable[[], Holder]:
        """Returns the function that reads it back. The arrays are mapped, so unused ones cost nothing.

        They are put in `order` one at a time, so that each takes the memory of the one before.
        """
        kept = with_arrays(holder, lambda one: self._keep_array(one if order is None else one.take(order, 0)))
        return partial(with_arrays, kept, self._array, _SpilledArray)

    def _keep_column(self, column: pl.Series) -> tuple[int, int]:
        """Text is smaller, and is written and read faster, in Arrow's older layout."""
        layout = pl.CompatLevel.oldest() if column.dtype == pl.String else None
        content = column.to_frame().write_ipc_stream(None, compat_level=layout).getbuffer()
        return self._write(content), len(content)

    def _keep_array(self, array: NDArray[Any]) -> _SpilledArray | NDArray[Any]:
        if not array.size:
            return array.copy()
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        return _SpilledArray(self._write(content), array.dtype, array.shape)

    def _write(self, content: memoryview) -> int:
        with self._lock, writing():
            end = self._file.seek(0, io.SEEK_END)
            start, written = self._file.seek(end + -end % _ALIGNMENT), 0
            while written < len(content):
                written += self._file.write(content[written:])
        return start

    def _mapped(self, start: int, size: int) -> memoryview:
        skipped = start % mmap.ALLOCATIONGRANULARITY
        whole = mmap.mmap(
            self._file.fileno(), skipped + size, access=mmap.ACCESS_READ, offset=start - skipped
        )
        return memoryview(whole)[skipped:]

    def _frame(self, places: dict[str, tuple[int, int]], columns: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame(
            [pl.read_ipc_stream(bytes(self._mapped(*places[name]))).to_series() for name in columns]
        )

    def _array(self, array: _SpilledArray) -> NDArray[Any]:
        content = self._mapped(array.start, array.dtype.itemsize * math.prod(array.shape))
        return np.frombuffer(content, array.dtype).reshape(array.shape)


@contextmanager
def writing() -> Iterator[None]:
    """To the temporary folder."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or str(error)
        raise InputError("data.large.no_space", folder=tempfile.gettempdir(), reason=reason) from None
