"""search(): a recording in, detections out."""

import itertools
import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._calls import PathLike, existing, expanded, in_python_terms, python_errors, warn, writable
from ._progress import Progress, reporter
from ._recording import Recording, time_text
from ._table import Table, unpack

# Sifting tells scans apart by name.
_array_numbers = itertools.count(1)


def _toml(value: object) -> str:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)


def _source(recording: Any) -> dict[str, object]:
    if isinstance(recording, Recording):
        return {"paths": [recording.path], **recording._overrides}
    if isinstance(recording, str | os.PathLike):
        return {"paths": [existing(recording)]}
    if isinstance(recording, list | tuple) and all(
        isinstance(each, str | os.PathLike) for each in recording
    ):
        return {"paths": [existing(each) for each in recording]}
    array = np.asarray(recording)
    if array.dtype.kind != "c":
        raise TypeError(
            f"samples must be complex (I + 1j * Q), and these are {array.dtype}; "
            "for an array of power, give resolution_hz and integration_s"
        )
    if isinstance(recording, np.ma.MaskedArray):
        array = recording.filled(np.nan)  # which the search takes as missing samples
    if array.dtype not in (np.complex64, np.complex128):  # another byte order, or long double
        array = array.astype(np.complex64)
    return {"paths": [], "array": array, "array_name": f"<array {next(_array_numbers)}>"}


def _power_source(power: Any, axes: dict[str, Any]) -> dict[str, object]:
    array = np.asanyarray(power)
    if array.ndim == 3 and array.shape[1] == 1:  # as blimpy gives it
        array = array[:, 0]
    if array.dtype.kind not in "fiu" or array.ndim != 2:
        raise TypeError(
            "resolution_hz and the other axes are for a real array of shape (time, frequency)"
        )
    if axes["resolution_hz"] is None or axes["integration_s"] is None:
        raise TypeError("an array of power needs both resolution_hz and integration_s")
    coarse = axes["channels_per_coarse"]
    if coarse is not None and (coarse < 1 or array.shape[1] % coarse != 0):
        raise _core.InputError(f"channels_per_coarse must divide the {array.shape[1]} channels")
    array = np.ascontiguousarray(np.ma.filled(array.astype(np.float32, copy=False), np.nan))
    return {"paths": [], "power": array, "array_name": f"<array {next(_array_numbers)}>", **axes}


def search(
    recording: PathLike | Sequence[PathLike] | Recording | ArrayLike,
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
    budget_s: float | None = None,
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
    overwrite: bool = False,
    resume: bool = False,
    progress: bool | Callable[[Progress], object] | None = None,
    **settings: object,
) -> Table:
    """Search a recording and return its detections.

    Args:
        recording: A file, a folder, a list of them, an open `Recording`, or a complex array of
            shape (time), (beam, time), (beam, polarization, time) or
            (beam, polarization, channel, time). An array is read in place.
            Or a real array of power, of shape (time, frequency).
        sample_rate_hz: With the keywords up to `allow_outside_links`, what the recording does not
            say, or says wrongly. An array needs its sample rate.
        center_frequency_hz: The sky frequency of 0 Hz. An array of several channels needs a list.
        beam_recipe: A .bfr5 file, whose beams are formed from the recording's antennas.
        beam_convention: "seticore" or "blade", if the recipe's telescope does not tell.
        resolution_hz: Of power: the step from one channel to the next, negative if they fall.
        integration_s: Of power: the time from one row to the next.
        first_channel_hz: Of power: the centre of channel 0. The default is 0.
        channels_per_coarse: Of power: if given, each coarse channel's DC spike is left out.
        preset: "quick", "full" or "deep". The default is "quick", or a work unit's own header.
        settings_file: A TOML file that changes the preset.
        budget_s: The most sensitive search that takes no longer is chosen.
        frequency_hz: With `time_s` and `beams`, the part to search.
        device: "auto", "cpu", "gpu", "gpu:0,1" or "gpu:all".
        memory: The limit on host memory, in bytes or as "8GiB". The default is half of what the
            machine or the job has.
        gpu_memory: The same for each GPU. The default is most of what is free.
        scratch: A folder where samples wait if memory is short.
        keep: A folder for a cut-out of each significant detection.
        output: A file to write as well. With it, `resume=True` carries on a search of files.
        progress: True or False for a line on standard error, or a function that is given each
            `Progress`. By default the line shows in a terminal or a notebook.
        **settings: Any setting, such as `max_drift_hz_s=4`, `kinds=["spike", "pulse"]` or, for a
            filterbank, `max_width_hz=500`.

    Raises:
        InputError: The recording or an argument is wrong. It is a ValueError.
        MachineError: The disk, the memory or the GPU failed. It is a RuntimeError.
    """
    axes = {
        "resolution_hz": resolution_hz,
        "integration_s": integration_s,
        "first_channel_hz": first_channel_hz,
        "channels_per_coarse": channels_per_coarse,
    }
    of_power = any(value is not None for value in axes.values())
    if of_power and (sample_rate_hz is not None or center_frequency_hz is not None or swap_iq):
        raise TypeError("an array of power takes its band from first_channel_hz and resolution_hz")
    options = _power_source(recording, axes) if of_power else _source(recording)
    if resume and "array_name" in options:
        raise _core.InputError("an array's search cannot be resumed, since it may have changed")
    centers_key = "center_frequency_hz"
    if np.asarray(center_frequency_hz).ndim > 0:
        if "array" not in options:
            raise TypeError("center_frequency_hz must be one number for a file")
        centers_key = "channel_frequencies_hz"
    if isinstance(beams, int | np.integer | str):
        beams = str(beams).split(",")
    given: dict[str, object] = {
        **{name: settings.pop(name) for name in _core.override_names() if name in settings},
        "sample_rate_hz": sample_rate_hz,
        centers_key: center_frequency_hz,
        "start_time": time_text(start_time),
        "datatype": datatype,
        "sample_order": sample_order,
        "dataset": dataset,
        "beam_width_deg": beam_width_deg,
        "slew_deg_s": slew_deg_s,
        "ra_deg": ra_deg,
        "dec_deg": dec_deg,
        "swap_iq": None if swap_iq is None else bool(swap_iq),
        "allow_outside_links": allow_outside_links,
        "beam_recipe": None if beam_recipe is None else existing(beam_recipe),
        "beam_convention": beam_convention,
        "keep": None if keep is None else expanded(keep),
        "preset": preset,
        "budget_s": budget_s,
        "settings_file": None if settings_file is None else existing(settings_file),
        "settings": [
            f"{key}={_toml(value)}" for key, value in settings.items() if value is not None
        ],
        "frequency_hz": frequency_hz,
        "time_s": time_s,
        "beams": None if beams is None else [str(beam) for beam in beams],
        "device": device,
        "threads": threads,
        "streams": streams,
        "memory": None if memory is None else str(memory),
        "gpu_memory": None if gpu_memory is None else str(gpu_memory),
        "scratch": None if scratch is None else expanded(scratch),
        "output": None if output is None else writable(output, overwrite or resume),
        "overwrite": overwrite,
        "resume": resume,
    }
    options |= {key: value for key, value in given.items() if value is not None}

    def note(message: str) -> None:
        logging.getLogger("multibeam").info(in_python_terms(message))

    with python_errors(), reporter(progress) as report:

        def advance(share: float, done: int, blocks: int, seconds_left: float | None) -> None:
            report(Progress(share, done, blocks, seconds_left))

        return unpack(_core.search(options, note, warn, advance))
