"""search(): a recording in, detections out."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Facts, HeldArray, knows_its_axes, power_in, samples_in
from ._calls import PathLike, existing, expanded, in_python_terms, python_errors, warn, writable
from ._filterbank import Filterbank
from ._progress import Progress, reporter
from ._recording import Recording, time_text
from ._table import Table, unpack
from ._units import takes_quantities


def _toml(value: object) -> str:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)


def _beam_names(beams: Any) -> list[str]:
    return (
        str(beams).split(",") if isinstance(beams, int | np.integer | str) else [*map(str, beams)]
    )


_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "start_time": time_text,
    "swap_iq": bool,
    "beam_recipe": existing,
    "settings_file": existing,
    "beams": _beam_names,
    "memory": str,
    "gpu_memory": str,
    "scratch": expanded,
    "keep": expanded,
}
_AS_GIVEN = (
    "preset budget_s frequency_hz time_s device threads streams output format overwrite resume"
)


def library_options(keywords: Mapping[str, Any]) -> dict[str, object]:
    """The keywords of `search`, as the library takes them. Any other is a setting."""
    options: dict[str, object] = {}
    settings = []
    for key, value in keywords.items():
        if value is None:
            continue
        if key in _CONVERSIONS:
            options[key] = _CONVERSIONS[key](value)
        elif key in _AS_GIVEN.split() or key in _core.override_names():
            options[key] = value
        else:
            settings.append(f"{key}={_toml(value)}")
    return options | {"settings": settings}


def _inputs(recording: Any, axes: Facts) -> tuple[list[Path], list[Facts], dict[str, object]]:
    """The files, the arrays, and what was said of an open file."""
    is_list = isinstance(recording, list | tuple) or hasattr(recording, "frames")
    several = list(recording) if is_list else [recording]
    if several and all(map(knows_its_axes, several)):
        return [], [power_in(each, axes) for each in several], {}
    if axes:
        return [], [power_in(recording, axes)], {}
    if isinstance(recording, Recording | Filterbank):
        return [recording.path], [], recording._overrides
    if all(isinstance(each, str | os.PathLike) for each in several):
        return [existing(each) for each in several], [], {}
    return [], [samples_in(recording)], {}


@takes_quantities
def search(
    recording: PathLike | Sequence[PathLike] | Recording | Filterbank | ArrayLike | object,
    *,
    sample_rate_hz: float | None = None,
    center_frequency_hz: float | Sequence[float] | None = None,
    start_time: str | datetime | np.datetime64 | None = None,
    datatype: str | None = None,
    sample_order: str | None = None,
    dataset: str | None = None,
    beam_width_deg: float | None = None,
    slew_deg_s: float | None = None,
    ra_deg: float | None = None,
    dec_deg: float | None = None,
    swap_iq: bool | None = None,
    allow_outside_links: bool | None = None,
    beam_recipe: PathLike | None = None,
    beam_convention: str | None = None,
    resolution_hz: float | None = None,
    integration_s: float | None = None,
    first_channel_hz: float | None = None,
    channels_per_coarse: int | None = None,
    preset: str | None = None,
    settings_file: PathLike | None = None,
    budget_s: float | Literal["realtime"] | None = None,
    frequency_hz: tuple[float, float] | None = None,
    time_s: tuple[float, float] | None = None,
    beams: Iterable[int | str] | None = None,
    device: str = "auto",
    threads: int | None = None,
    streams: int | None = None,
    memory: int | str | None = None,
    gpu_memory: int | str | None = None,
    scratch: PathLike | None = None,
    keep: PathLike | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool | Callable[[Progress], object] | None = None,
    **settings: object,
) -> Table:
    """Search a recording and return its detections.

    Args:
        recording: A file, a folder, a list of them, what `open` gave, or a complex array of
            shape (time), (beam, time), (beam, polarization, time) or
            (beam, polarization, channel, time). An array is read in place.
            Or a real array of power, of shape (time, frequency).
            Or a setigen Frame or a blimpy Waterfall, or a list of them.
        sample_rate_hz: With the keywords up to `allow_outside_links`, what the recording does not
            say, or says wrongly. An array needs its sample rate.
        center_frequency_hz: The sky frequency of 0 Hz. An array of several channels needs a list.
        beam_recipe: A .bfr5 file, whose beams are formed from the recording's antennas. Or a folder
            of them, in which each recording's OBSID picks its own.
        beam_convention: "seticore" or "blade", if the recipe's telescope does not tell.
        resolution_hz: Of power: the step from one channel to the next, negative if they fall.
        integration_s: Of power: the time from one row to the next.
        first_channel_hz: Of power: the centre of channel 0. The default is 0.
        channels_per_coarse: Of power: if given, each coarse channel's DC spike is left out.
        preset: "quick", "full" or "deep". The default is "quick", or a work unit's own header.
        settings_file: A TOML file that changes the preset.
        budget_s: The most sensitive search that takes no longer is chosen. "realtime" is as long
            as the recording lasts.
        frequency_hz: With `time_s` and `beams`, the part to search.
        device: "auto", "cpu", "gpu", "gpu:0,1" or "gpu:all".
        memory: The limit on host memory, in bytes or as "8GiB". The default is half of what the
            machine or the job has.
        gpu_memory: The same for each GPU. The default is most of what is free.
        scratch: A folder where samples wait if memory is short.
        keep: A folder for a cut-out of each significant detection.
        output: A file to write as well. With it, `resume=True` carries on a search of files.
            Or a folder, for one result of each recording.
        format: Of a folder's results: "h5", "csv", "dat", "hits" or "sah".
        progress: True or False for a line on standard error, or a function that is given each
            `Progress`. By default the line shows in a terminal or a notebook.
        **settings: Any setting, such as `max_drift_hz_s=4`, `kinds=["spike", "pulse"]` or, for a
            filterbank, `max_width_hz=500`.

    Raises:
        InputError: The recording or an argument is wrong. It is a ValueError.
        MachineError: The disk, the memory or the GPU failed. It is a RuntimeError.
    """
    named = {k: v for k, v in locals().items() if k not in ("recording", "progress", "settings")}
    axes = {
        "resolution_hz": resolution_hz,
        "integration_s": integration_s,
        "first_channel_hz": first_channel_hz,
        "channels_per_coarse": channels_per_coarse,
    }
    paths, arrays, said = _inputs(recording, {k: v for k, v in axes.items() if v is not None})
    of_power = any("power" in each for each in arrays)
    if of_power and (sample_rate_hz is not None or center_frequency_hz is not None or swap_iq):
        raise TypeError("an array of power takes its band from first_channel_hz and resolution_hz")
    if resume and arrays:
        raise _core.InputError("an array's search cannot be resumed, since it may have changed")
    named |= settings | {
        "output": None if output is None else writable(output, overwrite or resume)
    }
    options = said | library_options({k: v for k, v in named.items() if k not in axes})
    if np.asarray(center_frequency_hz).ndim > 0:
        if not arrays:
            raise TypeError("center_frequency_hz must be one number for a file")
        options["channel_frequencies_hz"] = options.pop("center_frequency_hz")
    held = [HeldArray(each | options) for each in arrays]
    options |= {"paths": paths, "arrays": [each.facts for each in held]}

    def note(message: str) -> None:
        logging.getLogger("multibeam").info(in_python_terms(message))

    with python_errors(), reporter(progress) as advance:
        return unpack(_core.search(options, note, warn, advance), held)
