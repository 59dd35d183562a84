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
_ROW_GROUP = 250_000
_DICTIONARY_COLUMNS = ["locus", "trait", "chrom", "variant", "alleles", "phenotype", "method", "gene", "track"]


class Output:
    """Collects rows, and holds them to the schema. A table named `_like_this` is only for later steps."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pending: dict[str, list[pa.Table | dict[str, Any]]] = defaultdict(list)
        self._sizes: dict[str, int] = defaultdict(int)
        self._writers: dict[str, pq.ParquetWriter] = {}

    def row(self, table: str, /, **values: Any) -> None:
        """Add one row. Columns left out are empty."""
        _check_names(table, values)
        self._pending[table].append(values)

    def rows(self, table: str, /, **columns: Any) -> None:
        """Add rows from arrays; a single value stands for every row."""
        _check_names(table, columns)
        size = next(len(values) for values in columns.values() if _is_array(values))
        types = _arrow_types(table) if table in TABLES else dict.fromkeys(columns)
        arrays = {name: _column(columns.get(name), kind, size) for name, kind in types.items()}
        self._pending[table].append(pa.table(arrays))
        self._sizes[table] += size
        if self._sizes[table] >= _ROW_GROUP:
            self._flush(table)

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

    def _flush(self, table: str) -> None:
        pending, self._sizes[table] = self._pending.pop(table), 0
        parts = [part for part in pending if not isinstance(part, dict)]
        if records := [part for part in pending if isinstance(part, dict)]:
            types = _arrow_types(table) if table in TABLES else dict.fromkeys(records[0])
            arrays = {name: _column([r.get(name) for r in records], kind, len(records)) for name, kind in types.items()}
            parts.append(pa.table(arrays))
        joined = pa.concat_tables(parts, promote_options="default")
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


def _check_names(table: str, values: dict[str, Any]) -> None:
    if not table.startswith("_") and (unknown := values.keys() - TABLES[table].stored.keys()):
        raise KeyError(f"{table} has no column {sorted(unknown)}; add it to the schema")


def _is_array(values: Any) -> bool:
    return isinstance(values, list | np.ndarray | pd.Series | pa.Array | pa.ChunkedArray)


def _column(values: Any, kind: pa.DataType | None, size: int) -> pa.Array:
    if values is None:
        return pa.nulls(size, kind)
    if not _is_array(values):
        return pa.repeat(pa.scalar(values, kind, from_pandas=True), size)
    if isinstance(values, np.ndarray) and kind == pa.float32():
        gaps = np.isnan(values)
        return pa.array(values.astype(np.float32, copy=False), mask=gaps if gaps.any() else None)
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        is_typed = isinstance(values, pd.Series) or (isinstance(values, np.ndarray) and values.dtype != object)
        values = pa.array(values, None if is_typed else kind, from_pandas=True)
    return values if kind is None or values.type == kind else values.cast(kind, safe=not pa.types.is_floating(kind))
