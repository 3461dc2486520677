"""From detections to ranked candidates, and to a page that shows them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._calls import PathLike, existing, python_errors, warn, writable
from ._table import Table, as_file, pack, read_detections, unpack

if TYPE_CHECKING:
    from ._core import _Packed

Results = Table | PathLike | Iterable[Table | PathLike]


def _packed(results: Results, read: list[Path]) -> list["_Packed"]:
    """Adds the files among them to `read`."""
    parts: list[Any]
    parts = [results] if isinstance(results, np.ndarray | str | os.PathLike) else list(results)
    paths = [part for part in parts if isinstance(part, str | os.PathLike)]
    read += map(existing, paths)
    if paths and len(paths) == len(parts):
        parts = [read_detections(paths)]  # together, since they may be shards
    tables = [
        pack(read_detections(part) if isinstance(part, str | os.PathLike) else part)
        for part in parts
    ]
    if any(table[0] != "detections" for table in tables):
        raise _core.InputError("these are candidates already; sift what search() returned")
    return tables


def sift(
    detections: Results,
    *,
    off: Results = (),
    mask: PathLike | Iterable[PathLike | tuple[float, float]] = (),
    cadence: bool = False,
    on: str | None = None,
    recording_folders: Iterable[PathLike] = (),
    site: str | tuple[float, float, float] | None = None,
    sefd_jy: float | None = None,
    distance_pc: float | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
) -> Table:
    """Join detections into candidates, flag interference, and rank them, the clean ones first.

    Args:
        detections: A table from `search` or `read_detections`, a file, or a list of them.
        off: The same for OFF scans. What they also hold is flagged `off_source`.
        mask: Known interference, as CSV files or as (low_hz, high_hz) pairs.
        cadence: The detections are of one sequence of ON and OFF scans.
        on: The cadence's target, if that is not the earliest scan's.
        recording_folders: Where to seek recordings that have moved, for the second look.
        site: A telescope's name, or (latitude_deg, longitude_deg, height_m).
        sefd_jy: The system equivalent flux density, which gives `flux_w_m2`.
        distance_pc: With `sefd_jy`, it gives `eirp_w`.
        output: A .h5, .csv, .dat or .hits file to write as well.
    """
    masks = [mask] if isinstance(mask, str | os.PathLike) else list(mask)
    mask_files = [existing(each) for each in masks if isinstance(each, str | os.PathLike)]
    masked_hz = [
        (float(each[0]), float(each[1]))
        for each in masks
        if not isinstance(each, str | os.PathLike)
    ]
    target = None if output is None else writable(output, overwrite)
    folders = [existing(folder) for folder in recording_folders]
    read: list[Path] = []
    on_tables = _packed(detections, read)
    if not on_tables:
        raise _core.InputError("there are no detections to sift; pass a table or a file")
    options: dict[str, object] = {
        "on": on or ("" if cadence else None),
        "recording_folders": folders,
        "site": site if site is None or isinstance(site, str) else ",".join(map(str, site)),
        "sefd_jy": sefd_jy,
        "distance_pc": distance_pc,
    }
    with python_errors():
        packed = _core.sift(on_tables, _packed(off, read), mask_files, masked_hz, options, warn)
        candidates = unpack(packed)
        if target is not None:
            _core.write_table([packed], target, overwrite, read, folders)
    return candidates


def report(
    candidates: Table | PathLike,
    output: PathLike,
    *,
    top: int = 20,
    recording_folders: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> None:
    """Write one HTML page with a picture of each of the `top` candidates.

    Waterfalls are drawn from the recordings' files, so a search of an array has none.
    `recording_folders` says where to seek files that have moved.
    """
    folders = [existing(folder) for folder in recording_folders]
    with python_errors(), as_file(candidates) as source:
        _core.report(source, writable(output, overwrite), overwrite, top, folders, warn)
