"""What the recording holds around one row of a table."""

import operator
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls import PathLike, existing, expanded, python_errors, warn
from ._table import Table, as_file, pack

if TYPE_CHECKING:
    from ._core import _Packed


class Voltages(NamedTuple):
    samples: NDArray[np.complex64]
    """(beam, polarization, time). Gaps and damaged parts are zeros."""
    sample_rate_hz: float
    center_frequency_hz: float
    start_s: float
    """Since the recording's start."""


class Waterfall(NamedTuple):
    power: NDArray[np.float32]
    """(time, frequency), in units of the noise. NaN where there is no data."""
    time_s: NDArray[np.float64]
    """The middle of each row."""
    frequency_hz: NDArray[np.float64]
    """The middle of each column, on the sky."""

    def plot(self, axes: Any = None) -> Any:
        """Draw it on matplotlib's `axes`, or the current ones, and return them."""
        if axes is None:
            axes = import_module("matplotlib.pyplot").gca()
        middle_hz = round(float(self.frequency_hz.mean()))
        mesh = axes.pcolormesh(self.frequency_hz - middle_hz, self.time_s, self.power)
        axes.set(xlabel=f"Hz from {middle_hz / 1e6:.6f} MHz", ylabel="time (s)")
        axes.figure.colorbar(mesh, ax=axes, label="power over the noise")
        return axes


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
        return Voltages(*_core.voltages(_one_row(table, row), folders))


def waterfall(
    table: Table, row: int = 0, *, recording_folders: Iterable[PathLike] = ()
) -> Waterfall:
    """The power around a detection or a candidate, from voltages or from a filterbank."""
    folders = [existing(folder) for folder in recording_folders]
    with python_errors():
        power, time_s, frequency_hz = _core.waterfall(_one_row(table, row), folders)
    return Waterfall(power, _middles(time_s, len(power)), _middles(frequency_hz, power.shape[1]))


def stamps(
    candidates: Table | PathLike,
    folder: PathLike,
    *,
    top: int = 20,
    recording_folders: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> None:
    """Save a small recording around each of the `top` candidates, to search again later."""
    folders = [existing(each) for each in recording_folders]
    with python_errors(), as_file(candidates) as source:
        _core.stamps(source, expanded(folder), overwrite, top, folders, warn)
