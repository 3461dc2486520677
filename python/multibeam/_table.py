"""Detections and candidates as NumPy structured arrays."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Facts, HeldArray, unchanged
from ._calls import PathLike, existing, python_errors, warn, writable
from ._display import as_html, as_text
from ._units import unit_of

if TYPE_CHECKING:
    from ._core import _Packed


@dataclass(frozen=True)
class _Origin:
    layout: str
    run_json: str
    best: NDArray[np.uint8]
    profiles: dict[bytes, bytes]
    arrays: tuple[HeldArray, ...] = ()

    def as_text(self) -> str:
        """For other libraries' tables. It names its arrays, and finds those that are still held."""
        profiles = {row.hex(): points.hex() for row, points in self.profiles.items()}
        keys = [each.key for each in self.arrays]
        return json.dumps([self.layout, self.run_json, self.best.tobytes().hex(), profiles, keys])

    @staticmethod
    def from_text(text: str) -> "_Origin":
        layout, run_json, best, profiles, keys = json.loads(text)
        return _Origin(
            layout,
            run_json,
            np.frombuffer(bytes.fromhex(best), np.uint8),
            {bytes.fromhex(row): bytes.fromhex(points) for row, points in profiles.items()},
            tuple(filter(None, map(HeldArray.by_key.get, keys))),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _Origin.from_text, (self.as_text(),)

    @cached_property
    def run(self) -> dict[str, Any]:
        return dict(json.loads(self.run_json))


def _rows(packed: NDArray[np.uint8], layout: str) -> NDArray[np.void]:
    """Text becomes str, so that `table["kind"] == "spike"` works."""
    columns = _core.columns(layout)
    stored = packed.view(columns)
    names = {name: np.char.decode(stored[name], "utf-8", "replace") for name in _names_in(stored)}
    wide = [(name, code.replace("S", "U")) for name, code in columns]
    rows = np.empty(len(stored), [(n, names[n].dtype if n in names else code) for n, code in wide])
    for name, _ in columns:
        rows[name] = names.get(name, stored[name])
    return rows


def _names_in(rows: NDArray[Any]) -> list[str]:
    """The columns of users' own text, which need not be ASCII."""
    return [name for name in rows.dtype.names or () if name in ("source_name", "file", "reason")]


class Table(np.ndarray[Any, np.dtype[np.void]]):
    """A structured array of detections or candidates that remembers the run it came from.

    Slices, masks, sorted copies and pickles remember it too, so they can be sifted or saved.
    """

    _origin: _Origin | None

    def __array_finalize__(self, source: NDArray[Any] | None) -> None:
        self._origin = getattr(source, "_origin", None)

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        is_column = isinstance(part, Table) and part.dtype.names is None
        return np.asarray(part) if is_column else part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _table, (np.asarray(self), self._origin)

    def _meta(self) -> dict[str, str]:
        return {"multibeam": self._origin.as_text()} if self._origin else {}

    def __repr__(self) -> str:
        if self.ndim != 1 or self.dtype.names is None:
            return repr(np.asarray(self))
        return as_text(np.asarray(self))

    __str__ = __repr__

    def _repr_html_(self) -> str | None:
        is_table = self.ndim == 1 and self.dtype.names is not None
        return as_html(np.asarray(self)) if is_table else None

    def to_pandas(self) -> Any:
        """A DataFrame, which carries the record of the run in its `attrs`."""
        frame = import_module("pandas").DataFrame(np.asarray(self))
        frame.attrs = self._meta()
        return frame

    def to_astropy(self) -> Any:
        """A QTable with units, which carries the record of the run in its `meta`."""
        units = {name: unit for name in self.dtype.names or () if (unit := unit_of(name))}
        return import_module("astropy.table").QTable(
            np.asarray(self), units=units, meta=self._meta()
        )

    @staticmethod
    def from_pandas(frame: Any) -> "Table":
        """The rows that are left of what `to_pandas` gave. Columns that were added are dropped."""
        columns = {name: frame[name].to_numpy() for name in frame.columns}
        return _table_of_columns(columns, frame.attrs.get("multibeam"))

    @staticmethod
    def from_astropy(table: Any) -> "Table":
        """The same for `to_astropy`. Its columns may be in other units by now."""

        def values_of(name: str, column: Any) -> Any:
            if getattr(column, "unit", None) is not None and (unit := unit_of(name)):
                column = getattr(column, "quantity", column).to_value(unit)
            if hasattr(column, "filled") and column.dtype.kind != "i":
                return column.filled(np.nan if column.dtype.kind == "f" else "")
            return column

        columns = {name: values_of(name, column) for name, column in table.columns.items()}
        return _table_of_columns(columns, table.meta.get("multibeam"))

    @property
    def run(self) -> dict[str, Any]:
        """The program's version, the settings, the inputs, and what was and was not searched."""
        return _origin_of(self).run

    @property
    def best(self) -> NDArray[np.void]:
        """The best signal of each kind, whether or not it passed its threshold."""
        return _rows(_origin_of(self).best, "detections")

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the table as .h5, .csv, .dat, .hits or, for a work unit, .sah."""
        with python_errors():
            _core.write_table([pack(self)], writable(path, overwrite), overwrite, [], [])


def _table(rows: NDArray[np.void], origin: _Origin | None) -> Table:
    table = rows.view(Table)
    table._origin = origin
    return table


def table_of(columns: dict[str, NDArray[Any]], origin: _Origin | None = None) -> Table:
    count = len(next(iter(columns.values())))
    rows = np.empty(count, [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        rows[name] = column
    return _table(rows, origin)


def _table_of_columns(columns: dict[str, Any], origin_text: str | None) -> Table:
    if origin_text is None:
        raise _core.InputError(
            "the table has lost the record of its run; start from to_pandas() or to_astropy(), "
            "and do not join the rows of different runs"
        )
    origin = _Origin.from_text(origin_text)
    stored = dict(_core.columns(origin.layout))
    if missing := [name for name in stored if name not in columns]:
        raise _core.InputError(f"the table has lost its column {missing[0]}; select rows only")
    cells = {
        name: np.asarray(columns[name]).astype("U" if code.startswith("S") else code)
        for name, code in stored.items()
    }
    return table_of(cells, origin)


def held_by(*tables: object) -> tuple[HeldArray, ...]:
    origins = (getattr(table, "_origin", None) for table in tables)
    return tuple(array for origin in origins if origin for array in origin.arrays)


def arrays_of(table: object) -> list[Facts]:
    return unchanged(held_by(table))


def _origin_of(table: NDArray[Any]) -> _Origin:
    origin: _Origin | None = getattr(table, "_origin", None)
    if origin is None:
        raise _core.InputError(
            "the array has lost the record of its run; select rows from the table that search() "
            "or read_detections() returned, as in table[table['power'] > 30]"
        )
    return origin


def unpack(packed: "_Packed", arrays: Iterable[HeldArray] = ()) -> Table:
    layout, rows, run_json, best, profiles = packed
    return _table(_rows(rows, layout), _Origin(layout, run_json, best, profiles, tuple(arrays)))


def pack(table: NDArray[Any]) -> "_Packed":
    origin = _origin_of(table)
    stored = _core.columns(origin.layout)
    if table.dtype.names != tuple(name for name, _ in stored):
        raise _core.InputError("the table has lost some of its columns; select rows only")
    given = np.asarray(table).ravel()
    rows = np.empty(len(given), stored)
    for name, _ in stored:
        is_name = name in _names_in(given)
        rows[name] = np.char.encode(given[name], "utf-8") if is_name else given[name]
    return origin.layout, rows.view(np.uint8), origin.run_json, origin.best, origin.profiles


@contextmanager
def as_file(candidates: Table | PathLike) -> Iterator[Path]:
    if not isinstance(candidates, np.ndarray):
        yield existing(candidates)
        return
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "candidates.h5")
        _core.write_table([pack(candidates)], path, False, [], [])
        yield path


def read_detections(path: PathLike | Iterable[PathLike]) -> Table:
    """Read detections or candidates from a .h5, .csv or .sah file.

    Several files of detections, such as the shards of one run, are read as one result.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    with python_errors():
        return unpack(_core.read_table([existing(each) for each in paths], [], warn))
