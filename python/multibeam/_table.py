"""Detections and candidates as NumPy structured arrays."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls import PathLike, existing, python_errors, warn, writable

if TYPE_CHECKING:
    from ._core import _Packed


@dataclass(frozen=True)
class _Origin:
    layout: str
    run_json: str
    best: NDArray[np.uint8]
    profiles: dict[bytes, bytes]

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


def _origin_of(table: NDArray[Any]) -> _Origin:
    origin: _Origin | None = getattr(table, "_origin", None)
    if origin is None:
        raise _core.InputError(
            "the array has lost the record of its run; select rows from the table that search() "
            "or read_detections() returned, as in table[table['power'] > 30]"
        )
    return origin


def unpack(packed: "_Packed") -> Table:
    layout, rows, run_json, best, profiles = packed
    return _table(_rows(rows, layout), _Origin(layout, run_json, best, profiles))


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
