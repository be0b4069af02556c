"""Names for the NumPy arrays that the numerical code passes around."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Columns = dict[str, Any]  # by name: NumPy or Arrow arrays, or lists

BLOCK = 1 << 15  # rows worked on at a time, so that temporary arrays stay small


def as_columns(rows: Any) -> Columns:
    """Return an Arrow table as NumPy arrays in which NULL is NaN. Text stays in Arrow."""
    return {
        name: column if column.type == "string" else column.to_numpy(zero_copy_only=False)
        for name, column in zip(rows.column_names, rows.columns, strict=True)
    }


def blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + BLOCK) for first in range(0, count, BLOCK))


def gathered(pieces: Iterable[Columns]) -> Columns:
    """Return the pieces end to end. The arrays grow in place, so this needs little more than their memory."""
    import pyarrow as pa

    columns: Columns = {}
    count = 0
    for piece in pieces:
        end = count + len(next(iter(piece.values())))
        for name, values in piece.items():
            if not isinstance(values, np.ndarray):  # copied, since it keeps all of an Arrow batch in memory
                columns.setdefault(name, []).append(pa.concat_arrays([values]))
                continue
            column = columns.setdefault(name, values[:0].copy())
            columns[name] = column = column.astype(np.result_type(column, values), copy=False)
            if len(column) < end:
                column.resize((end + count // 8, *values.shape[1:]), refcheck=False)
            column[count:end] = values
        count = end
    for name, column in columns.items():
        if isinstance(column, list):
            columns[name] = pa.concat_arrays(column)
        else:
            column.resize((count, *column.shape[1:]), refcheck=False)
    return columns
