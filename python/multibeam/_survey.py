"""A survey's folder: its candidates, its observations and their verdicts."""

from collections.abc import Iterable

import numpy as np

from . import _core
from ._calls import PathLike, existing, python_errors
from ._table import Table, table_of
from ._units import takes_quantities

Range = tuple[float, float]

_TEXT = "id target file kind flags reason verdict note marked observation start_time fault files"


class Survey:
    """What `multibeam survey` wrote. Each call sees all that has been added by then."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = existing(folder).absolute()
        with python_errors():
            _core.require_survey(self.folder)

    @takes_quantities
    def candidates(
        self,
        *,
        frequency_hz: Range | None = None,
        barycentric_frequency_hz: Range | None = None,
        drift_hz_s: Range | None = None,
        mjd: Range | None = None,
        target: str | None = None,
        near_deg: tuple[float, float, float] | None = None,
        on_scans: int | None = None,
        verdict: str | None = None,
        all: bool = False,
    ) -> Table:
        """The shortlist, the best first; or with `all`, the flagged and the faint too.

        `near_deg` is a right ascension, a declination and a radius. `on_scans` is the least number.
        """
        return self._list(False, locals())

    @takes_quantities
    def observations(
        self,
        *,
        frequency_hz: Range | None = None,
        mjd: Range | None = None,
        target: str | None = None,
        near_deg: tuple[float, float, float] | None = None,
    ) -> Table:
        """A row for each, with its files, band, counts and limits."""
        return self._list(True, locals())

    def mark(
        self, ids: str | Iterable[str], verdict: str | None = None, *, note: str | None = None
    ) -> None:
        """Record "interference", "known_source", "follow_up" or "none", a note, or both."""
        names = [ids] if isinstance(ids, str) else [str(each) for each in ids]
        with python_errors():
            _core.mark_survey(self.folder, names, {"verdict": verdict, "note": note})

    def _list(self, observations: bool, query: dict[str, object]) -> Table:
        with python_errors():
            names, rows = _core.list_survey(self.folder, observations, query)
        columns = [
            np.array([row[at] if isinstance(row[at], str) else "" for row in rows], str)
            if name in _TEXT.split()
            else np.array([row[at] for row in rows])
            for at, name in enumerate(names)
        ]
        return table_of(dict(zip(names, columns, strict=True)))

    def __repr__(self) -> str:
        return f"<Survey {str(self.folder)!r}>"
