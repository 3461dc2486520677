"""Filterbanks: what they say of themselves, and their power."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls import python_errors
from ._units import takes_quantities
from ._waterfall import Waterfall


def _cells(
    name: str, wanted: tuple[float, float] | None, first: float, step: float, count: int
) -> NDArray[np.int64]:
    """The numbers of the evenly spaced cells whose middles lie in a range."""
    if wanted is None:
        return np.arange(count)
    low, high = sorted((edge - first) / step for edge in wanted)
    cells = np.arange(int(np.ceil(max(low, 0))), int(np.floor(min(high, count - 1))) + 1)
    if len(cells) == 0:
        last = first + step * (count - 1)
        raise _core.InputError(f"{name} holds none of the file's, from {first:.12g} to {last:.12g}")
    return cells


class Filterbank:
    """An open filterbank. `multibeam.open` makes one, and `search` takes one."""

    path: Path
    format: str
    shape: tuple[int, int]
    """Rows and channels."""
    first_channel_hz: float
    resolution_hz: float
    """The step from one channel to the next, negative if they fall."""
    integration_s: float
    duration_s: float
    channels_per_coarse: int | None
    start_time: str | None
    """ISO 8601, in UTC."""
    ra_deg: float | None
    dec_deg: float | None
    source_name: str

    def __init__(self, path: Path, overrides: dict[str, object]) -> None:
        reader = _core.PowerReader(path, overrides)
        self._reader: _core.PowerReader | None = reader
        self._overrides = overrides
        facts: dict[str, Any] = json.loads(reader.facts_json())["inputs"][0]
        self._warnings: list[str] = facts["warnings"]
        pixels, beam = facts["filterbank"], facts["beams"][0]
        self.path = path
        self.format = facts["format"]
        self.shape = (pixels["rows"], pixels["channels"])
        self.first_channel_hz = pixels["first_channel_hz"]
        self.resolution_hz = pixels["channel_step_hz"]
        self.integration_s = pixels["row_s"]
        self.duration_s = self.shape[0] * self.integration_s
        self.channels_per_coarse = pixels["channels_per_coarse"] or None
        self.start_time = facts["start_time"]
        self.ra_deg, self.dec_deg = beam["ra_deg"], beam["dec_deg"]
        self.source_name = facts["source_name"]

    @takes_quantities
    def read(
        self,
        *,
        frequency_hz: tuple[float, float] | None = None,
        time_s: tuple[float, float] | None = None,
    ) -> Waterfall:
        """Read the total power of the pixels whose middles lie in these ranges, in stored order."""
        if self._reader is None:
            raise ValueError(f"{self.path} is closed")
        row_s, first_hz, step_hz = self.integration_s, self.first_channel_hz, self.resolution_hz
        rows = _cells("time_s", time_s, row_s / 2, row_s, self.shape[0])
        channels = _cells("frequency_hz", frequency_hz, first_hz, step_hz, self.shape[1])
        power = np.empty((len(rows), len(channels)), np.float32)
        with python_errors():
            self._reader.read(int(rows[0]), int(channels[0]), power)
        return Waterfall(power, (rows + 0.5) * row_s, first_hz + channels * step_hz)

    def close(self) -> None:
        self._reader = None

    def __enter__(self) -> "Filterbank":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<Filterbank {str(self.path)!r}: {self.format}, shape {self.shape}, "
            f"{self.resolution_hz:.10g} Hz by {self.integration_s:.10g} s "
            f"from {self.first_channel_hz:.12g} Hz>"
        )
