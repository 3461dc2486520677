"""A survey's folder: its candidates, its observations and their verdicts."""

import os
from collections.abc import Callable, Iterable

import numpy as np

from . import _core
from ._calls import PathLike, existing, expanded, python_errors, warn
from ._progress import Progress, reporter
from ._search import library_options
from ._sift import ByTarget, Mask, calibration_options, mask_parts, report
from ._table import Table, table_of
from ._units import takes_quantities

Range = tuple[float, float]

_TEXT = "id target file kind flags reason verdict note marked observation start_time fault files"


class Survey:
    """What `multibeam survey` wrote. Each call sees all that has been added by then."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = existing(folder).absolute()
        self._review: _core.Review | None = None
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
        return self._list("candidates", locals())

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
        return self._list("observations", locals())

    @takes_quantities
    def targets(
        self,
        *,
        frequency_hz: Range | None = None,
        mjd: Range | None = None,
        target: str | None = None,
        near_deg: tuple[float, float, float] | None = None,
    ) -> Table:
        """A row for each target and each of its bands, with the time on it and its limits."""
        return self._list("targets", locals())

    @takes_quantities
    def occupied(self, *, frequency_hz: Range | None = None, mjd: Range | None = None) -> Table:
        """The bands that interference occupies, which may serve as a `mask`."""
        return self._list("occupied", locals())

    def report(self, output: PathLike, *, top: int = 20, overwrite: bool = False) -> None:
        """Write one HTML page with the targets, the counts and the shortlist."""
        report(self.folder, output, top=top, overwrite=overwrite)

    def review(self, port: int = 0) -> str:
        """Serve the shortlist for verdicts while this object lives, and give the address."""
        if not 0 <= port <= 65535:
            raise _core.InputError("port must be from 0 to 65535")
        self._review = None
        with python_errors():
            self._review = _core.Review(self.folder, port)
        return self._review.address()

    def mark(
        self, ids: str | Iterable[str], verdict: str | None = None, *, note: str | None = None
    ) -> None:
        """Record "interference", "known_source", "follow_up" or "none", a note, or both."""
        names = [ids] if isinstance(ids, str) else [str(each) for each in ids]
        with python_errors():
            _core.mark_survey(self.folder, names, {"verdict": verdict, "note": note})

    def _list(self, kind: str, query: dict[str, object]) -> Table:
        with python_errors():
            names, rows = _core.list_survey(self.folder, kind, query)
        columns = [
            np.array([row[at] if isinstance(row[at], str) else "" for row in rows], str)
            if name in _TEXT.split()
            else np.array([row[at] for row in rows])
            for at, name in enumerate(names)
        ]
        return table_of(dict(zip(names, columns, strict=True)))

    def __repr__(self) -> str:
        return f"<Survey {str(self.folder)!r}>"


@takes_quantities
def survey(
    recordings: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    mask: Mask | None = None,
    sefd_jy: ByTarget | None = None,
    distance_pc: ByTarget | None = None,
    progress: bool | Callable[[Progress], object] | None = None,
    **search_options: object,
) -> Survey:
    """Group files and folders into observations, and add the new ones to the survey `output`.

    The keywords are those of `sift` and `search`. The survey keeps them, so a later call needs
    none. Each file that cannot be read gives a warning.
    """
    if refused := {"format", "keep", "overwrite", "resume"} & search_options.keys():
        raise TypeError(f"a survey takes no {min(refused)}")
    paths = [recordings] if isinstance(recordings, str | os.PathLike) else recordings
    options = library_options(search_options) | calibration_options(sefd_jy, distance_pc)
    options |= {"paths": [existing(path) for path in paths], "arrays": []}
    if mask is not None:
        options["mask_files"], options["masked_hz"] = mask_parts(mask)
    with python_errors(), reporter(progress) as advance:
        _core.add_to_survey(expanded(output), options, warn, advance)
    return Survey(output)
