"""Power by time and frequency."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Waterfall(NamedTuple):
    power: NDArray[np.float32]
    """(time, frequency). NaN where there is no data."""
    time_s: NDArray[np.float64]
    """The middle of each row."""
    frequency_hz: NDArray[np.float64]
    """The middle of each column, on the sky."""

    def plot(self, axes: Any = None) -> Any:
        """Draw it on matplotlib's `axes`, or the current ones, and return them."""
        if axes is None:
            axes = import_module("matplotlib.pyplot").gca()
        axes.figure.colorbar(draw(self, axes), ax=axes, label="power")
        return axes


def draw(waterfall: Waterfall, axes: Any, **style: Any) -> Any:
    middle_hz = round(float(waterfall.frequency_hz.mean()))
    axes.set(xlabel=f"Hz from {middle_hz / 1e6:.6f} MHz", ylabel="time (s)")
    offsets_hz = waterfall.frequency_hz - middle_hz
    return axes.pcolormesh(offsets_hz, waterfall.time_s, waterfall.power, **style)
