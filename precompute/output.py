"""Where a task puts its tables: one Parquet file each, in the task's own folder."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..data.schema import TABLES

_TYPES = {
    "VARCHAR": pa.string(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "BOOLEAN": pa.bool_(),
    "BLOB": pa.binary(),
}
_ARRAYS = (list, np.ndarray, pd.Series, pa.Array, pa.ChunkedArray)
_ROW_GROUP = 250_000
_DICTIONARY_COLUMNS = [
    "locus",
    "locus_id",
    "trait",
    "trait_id",
    "chrom",
    "chrom_number",
    "variant",
    "alleles",
    "phenotype",
    "method",
    "gene",
    "track",
]


class Output:
    """Collects rows, and holds them to the schema. A table named `_like_this` is only for later steps."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pending: dict[str, list[tuple[dict[str, Any], int]]] = defaultdict(list)
        self._sizes: dict[str, int] = defaultdict(int)
        self._writers: dict[str, pq.ParquetWriter] = {}

    def row(self, table: str, /, **values: Any) -> None:
        """Add one row. Columns left out are empty."""
        self._add(table, values, 1)

    def rows(self, table: str, /, **columns: Any) -> None:
        """Add rows from arrays, which must not be changed afterwards. A single value stands for every row."""
        self._add(table, columns, next(len(values) for values in columns.values() if isinstance(values, _ARRAYS)))

    def frame(self, table: str, frame: pd.DataFrame, /, **constants: Any) -> None:
        self.rows(table, **{name: frame[name] for name in frame}, **constants)

    def tell(self, message: str) -> None:
        """A line for whoever runs the build. It may name samples and paths, as it stays in the work folder."""
        self.row("_messages", message=message)

    def close(self) -> None:
        for table in list(self._pending):
            self._flush(table)
        for writer in self._writers.values():
            writer.close()

    def _add(self, table: str, columns: dict[str, Any], size: int) -> None:
        if not table.startswith("_") and (unknown := columns.keys() - TABLES[table].stored.keys()):
            raise KeyError(f"{table} has no column {sorted(unknown)}; add it to the schema")
        self._pending[table].append((columns, size))
        self._sizes[table] += size
        if self._sizes[table] >= _ROW_GROUP:
            self._flush(table)

    def _flush(self, table: str) -> None:
        (parts, sizes), self._sizes[table] = zip(*self._pending.pop(table), strict=True), 0
        types = _arrow_types(table) if table in TABLES else dict.fromkeys(parts[0])
        joined = pa.table(
            {name: _joined([part.get(name) for part in parts], sizes, kind) for name, kind in types.items()}
        )
        if table not in self._writers:
            self._writers[table] = pq.ParquetWriter(
                self.folder / f"{table}.parquet",
                joined.schema,
                compression="none",  # floats hardly shrink, and the rest is dictionary-coded
                use_dictionary=_DICTIONARY_COLUMNS,
                write_statistics=["pos", "chrom_number"],
            )
        self._writers[table].write_table(joined, row_group_size=2 * _ROW_GROUP)


@cache
def _arrow_types(table: str) -> dict[str, pa.DataType]:
    return {name: _TYPES[column.type] for name, column in TABLES[table].stored.items()}


def _joined(parts: list[Any], sizes: tuple[int, ...], kind: pa.DataType | None) -> pa.Array | pa.ChunkedArray:
    """One column from its parts, in one conversion where they are alike: a task adds thousands of small ones."""
    if len(parts) > 1 and not any(isinstance(part, _ARRAYS) for part in parts):
        return _column(parts, kind, len(parts)).take(np.repeat(np.arange(len(parts)), sizes))
    if all(isinstance(part, np.ndarray) for part in parts):
        return _column(np.concatenate(parts) if len(parts) > 1 else parts[0], kind, sum(sizes))
    arrays = [_column(part, kind, size) for part, size in zip(parts, sizes, strict=True)]
    return pa.chunked_array([chunk for array in arrays for chunk in getattr(array, "chunks", [array])], arrays[0].type)


def _column(values: Any, kind: pa.DataType | None, size: int) -> pa.Array:
    if values is None:
        return pa.nulls(size, kind)
    if not isinstance(values, _ARRAYS):
        return pa.repeat(pa.scalar(values, kind, from_pandas=True), size)
    if isinstance(values, np.ndarray) and kind == pa.float32():
        gaps = np.isnan(values)
        return pa.array(values.astype(np.float32, copy=False), mask=gaps if gaps.any() else None)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        is_typed = isinstance(values, pd.Series) or (isinstance(values, np.ndarray) and values.dtype != object)
        values = pa.array(values, None if is_typed else kind, from_pandas=True)
    return values if kind is None or values.type == kind else values.cast(kind, safe=not pa.types.is_floating(kind))
