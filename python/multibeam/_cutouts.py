"""What the recording holds around one row of a table."""

import operator
import os
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls import PathLike, existing, expanded, python_errors, warn
from ._table import Table, arrays_of, as_file, pack
from ._waterfall import Waterfall, draw

if TYPE_CHECKING:
    from ._core import _Packed, _Picture


# A name may hold dollar signs, which are not mathematics.
_LABEL = {"color": "white", "verticalalignment": "top", "parse_math": False}


class Voltages(NamedTuple):
    samples: NDArray[np.complex64]
    """(beam, polarization, time). Gaps and damaged parts are zeros."""
    sample_rate_hz: float
    center_frequency_hz: float
    start_s: float
    """Since the recording's start."""


def _one_row(table: Table, row: int) -> list["_Packed"]:
    return [pack(table[[operator.index(row)]])]


def _middles(edges: tuple[float, float], count: int) -> NDArray[np.float64]:
    return np.linspace(*edges, 2 * count + 1, dtype=np.float64)[1::2]


def voltages(table: Table, row: int = 0, *, recording_folders: Iterable[PathLike] = ()) -> Voltages:
    """The samples of every beam around a detection or a candidate, at a rate that just holds it.

    `recording_folders` says where to seek a file that has moved.
    """
    folders = [existing(folder) for folder in recording_folders]
    with python_errors():
        return Voltages(*_core.voltages(_one_row(table, row), folders, arrays_of(table)))


def _pictures(
    table: Table, row: int, recording_folders: Iterable[PathLike], with_scans: bool
) -> tuple[Waterfall, dict[int, Waterfall]]:
    def waterfall_of(picture: "_Picture") -> Waterfall:
        power, time_s, band_hz = picture
        return Waterfall(power, _middles(time_s, len(power)), _middles(band_hz, power.shape[1]))

    folders = [existing(folder) for folder in recording_folders]
    with python_errors():
        own, scans = _core.waterfalls(_one_row(table, row), folders, arrays_of(table), with_scans)
    return waterfall_of(own), {number: waterfall_of(each) for number, each in scans.items()}


def waterfall(
    table: Table, row: int = 0, *, recording_folders: Iterable[PathLike] = ()
) -> Waterfall:
    """The power around a detection or a candidate, in units of the noise."""
    return _pictures(table, row, recording_folders, with_scans=False)[0]


def plot_cadence(table: Table, row: int = 0, *, recording_folders: Iterable[PathLike] = ()) -> Any:
    """Draw a candidate in up to six scans, with its drift left in. Returns matplotlib's figure."""
    own, scans = _pictures(table, row, recording_folders, with_scans=True)
    scans = scans or {int(table["input"][row]): own}
    inputs = table.run["inputs"]
    has_roles = any(each["off_source"] for each in inputs)
    lit = [each.power for each in (own, *scans.values()) if np.isfinite(each.power).any()]
    highest = max((float(np.nanquantile(power, 0.999)) for power in lit), default=None)
    figure, grid = import_module("matplotlib.pyplot").subplots(
        len(scans), sharex=True, squeeze=False, figsize=(7, 1 + len(scans)), layout="constrained"
    )
    for axes, (number, picture) in zip(grid[:, 0], scans.items(), strict=True):
        mesh = draw(picture, axes, vmax=highest, vmin=float(np.nanquantile(own.power, 0.02)))
        scan = inputs[number]
        name = scan["source_name"] or os.path.basename(scan["path"])
        role = ("OFF · " if scan["off_source"] else "ON · ") if has_roles else ""
        axes.text(0.01, 0.92, role + name, **_LABEL, transform=axes.transAxes)
        axes.invert_yaxis()
        axes.label_outer()
    figure.colorbar(mesh, ax=grid, label="power over the noise")
    return figure


def stamps(
    candidates: Table | PathLike,
    folder: PathLike,
    *,
    top: int = 20,
    recording_folders: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> None:
    """Save a small recording around each of the `top` candidates, to search again later.

    A `folder` whose name ends in .stamps is one file in seticore's layout instead.
    """
    folders = [existing(each) for each in recording_folders]
    with python_errors(), as_file(candidates) as source:
        _core.stamps(source, expanded(folder), overwrite, top, folders, arrays_of(candidates), warn)
