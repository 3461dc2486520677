"""Recordings: what they say of themselves, and their samples."""

import json
import operator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._calls import PathLike, existing, python_errors, warn
from ._filterbank import Filterbank
from ._units import takes_quantities


class Beam(NamedTuple):
    name: str
    ra_deg: float | None
    dec_deg: float | None


class Segment(NamedTuple):
    """A run of evenly spaced samples at one tuning. It lasts until the next one starts."""

    sample_start: int
    time_s: float
    frequency_offset_hz: float


class Recording:
    """An open recording. `multibeam.open` makes one, and `search` takes one."""

    path: Path
    format: str
    sample_rate_hz: float
    center_frequency_hz: float
    """The sky frequency of 0 Hz, in the first channel."""
    channel_frequencies_hz: tuple[float, ...]
    shape: tuple[int, int, int, int]
    """Beams, polarisations, channels and samples."""
    samples: int
    duration_s: float
    beams: tuple[Beam, ...]
    segments: tuple[Segment, ...]
    start_time: str | None
    """ISO 8601, in UTC."""
    beam_width_deg: float | None
    slew_deg_s: float
    source_name: str

    def __init__(self, path: Path, overrides: dict[str, object]) -> None:
        reader = _core.Reader(path, overrides)
        self._reader: _core.Reader | None = reader
        self._overrides = overrides
        facts: dict[str, Any] = json.loads(reader.facts_json())["inputs"][0]
        self._warnings: list[str] = facts["warnings"]
        self.path = path
        self.format = facts["format"]
        self.sample_rate_hz = facts["sample_rate_hz"]
        self.channel_frequencies_hz = tuple(facts["center_frequency_hz"])
        self.center_frequency_hz = self.channel_frequencies_hz[0]
        self.samples = facts["samples"]
        self.beams = tuple(Beam(**beam) for beam in facts["beams"])
        self.segments = tuple(Segment(**segment) for segment in facts["segments"])
        self.start_time = facts["start_time"]
        self.beam_width_deg = facts["beam_width_deg"]
        self.slew_deg_s = facts["slew_deg_s"]
        self.source_name = facts["source_name"]
        channels = len(self.channel_frequencies_hz)
        self.shape = (len(self.beams), facts["polarizations"], channels, self.samples)
        last = self.segments[-1]
        self.duration_s = last.time_s + (self.samples - last.sample_start) / self.sample_rate_hz

    def read(
        self,
        start: int = 0,
        count: int | None = None,
        *,
        beam: int = 0,
        polarization: int = 0,
        channel: int = 0,
    ) -> NDArray[np.complex64]:
        """Read one stream as ordinary IQ: `count` samples from `start`, or as many as are left."""
        if self._reader is None:
            raise ValueError(f"{self.path} is closed")
        start = operator.index(start)
        if not 0 <= start <= self.samples:
            raise IndexError(f"start is {start}, and the recording has {self.samples} samples")
        left = self.samples - start
        out = np.empty(left if count is None else min(count, left), np.complex64)
        with python_errors():
            self._reader.read(beam, polarization, channel, start, out)
        return out

    def close(self) -> None:
        self._reader = None

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<Recording {str(self.path)!r}: {self.format}, shape {self.shape}, "
            f"{self.sample_rate_hz:.10g} samples/s at {self.center_frequency_hz:.12g} Hz>"
        )


def time_text(time: str | datetime | np.datetime64 | None) -> str | None:
    if hasattr(time, "isot"):  # astropy's Time, which prints in any format and scale
        return str(time.utc.isot)  # type: ignore[union-attr]
    return None if time is None else str(time)


@takes_quantities
def open(
    path: PathLike,
    *,
    sample_rate_hz: float | None = None,
    center_frequency_hz: float | None = None,
    start_time: str | datetime | np.datetime64 | None = None,
    datatype: str | None = None,
    sample_order: str | None = None,
    dataset: str | None = None,
    beam_width_deg: float | None = None,
    slew_deg_s: float | None = None,
    ra_deg: float | None = None,
    dec_deg: float | None = None,
    swap_iq: bool = False,
    allow_outside_links: bool = False,
    **others: object,
) -> Recording | Filterbank:
    """Open voltages or a filterbank, in any format that the program reads.

    The keywords give what the file does not say, or says wrongly. A time without a zone is UTC.
    """
    if unknown := others.keys() - set(_core.override_names()):
        raise TypeError(f"open() got an unexpected keyword argument {min(unknown)!r}")
    overrides: dict[str, object] = {
        **others,
        "sample_rate_hz": sample_rate_hz,
        "center_frequency_hz": center_frequency_hz,
        "start_time": time_text(start_time),
        "datatype": datatype,
        "sample_order": sample_order,
        "dataset": dataset,
        "beam_width_deg": beam_width_deg,
        "slew_deg_s": slew_deg_s,
        "ra_deg": ra_deg,
        "dec_deg": dec_deg,
        "swap_iq": bool(swap_iq),
        "allow_outside_links": bool(allow_outside_links),
    }
    found = existing(path)
    with python_errors():
        recording = (Filterbank if _core.is_filterbank(found) else Recording)(found, overrides)
    for message in recording._warnings:
        warn(message)
    return recording
