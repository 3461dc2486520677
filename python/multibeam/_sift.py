"""From detections to ranked candidates, and to a page that shows them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arrays import unchanged
from ._calls import PathLike, existing, python_errors, warn, writable
from ._table import Table, arrays_of, as_file, held_by, pack, unpack
from ._units import takes_quantities

if TYPE_CHECKING:
    from ._core import _Packed

Results = Table | PathLike | Iterable[Table | PathLike]
Mask = PathLike | Iterable[PathLike | tuple[float, float]]
ByTarget = float | Mapping[str, float] | PathLike


def mask_parts(mask: Mask) -> tuple[list[Path], list[tuple[float, float]]]:
    """Its files, and its ranges in Hz. A table of ranges may stand for those."""
    if isinstance(mask, np.ndarray) and mask.dtype.names:
        mask = zip(mask["low_hz"], mask["high_hz"], strict=True)
    parts = [mask] if isinstance(mask, str | os.PathLike) else list(mask)
    files = [existing(each) for each in parts if isinstance(each, str | os.PathLike)]
    ranges = [each for each in parts if not isinstance(each, str | os.PathLike)]
    return files, [(float(each[0]), float(each[1])) for each in ranges]


def calibration_options(
    sefd_jy: ByTarget | None, distance_pc: ByTarget | None
) -> dict[str, object]:
    return {
        name: existing(value) if isinstance(value, str | os.PathLike) else value
        for name, value in {"sefd_jy": sefd_jy, "distance_pc": distance_pc}.items()
    }


def _listed(results: Results) -> list[Any]:
    return [results] if isinstance(results, np.ndarray | str | os.PathLike) else list(results)


def _packed(parts: list[Any], folders: list[Path], sources: list[Path]) -> list["_Packed"]:
    """Adds the files among them to `sources`."""

    def read(paths: list[PathLike]) -> "_Packed":
        files = [existing(path) for path in paths]
        sources.extend(files)
        return _core.read_table(files, folders, warn)

    if parts and all(isinstance(part, str | os.PathLike) for part in parts):
        return [read(parts)]  # together, since they may be shards
    tables = [read([part]) if isinstance(part, str | os.PathLike) else pack(part) for part in parts]
    if len({table[0] for table in tables}) > 1:
        raise _core.InputError("some of these are candidates already; sift what search() returned")
    return tables


@takes_quantities
def sift(
    detections: Results,
    *,
    off: Results = (),
    mask: Mask = (),
    cadence: bool = False,
    on: str | None = None,
    recording_folders: Iterable[PathLike] = (),
    site: str | tuple[float, float, float] | None = None,
    sefd_jy: ByTarget | None = None,
    distance_pc: ByTarget | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
) -> Table:
    """Join detections into candidates, flag interference, and rank them, the clean ones first.

    Args:
        detections: A table from `search` or `read_detections`, a file, or a list of them.
        off: The same for OFF scans. What they also hold is flagged `off_source`.
        mask: Known interference, as CSV files or as (low_hz, high_hz) pairs.
        cadence: The detections are of one sequence of ON and OFF scans.
        on: The cadence's target, where its scans leave that in doubt.
        recording_folders: Where to seek recordings that have moved, for the second look.
        site: A telescope's name, or (latitude_deg, longitude_deg, height_m).
        sefd_jy: The system equivalent flux density, which gives `flux_w_m2`.
        distance_pc: With `sefd_jy`, it gives `eirp_w`. Either may be a dictionary or a CSV file by
            target.
        output: A .h5, .csv, .dat or .hits file to write as well.
    """
    mask_files, masked_hz = mask_parts(mask)
    target = None if output is None else writable(output, overwrite)
    folders = [existing(folder) for folder in recording_folders]
    read: list[Path] = []
    on_parts, off_parts = _listed(detections), _listed(off)
    held = held_by(*on_parts, *off_parts)
    with python_errors():
        on_tables, off_tables = _packed(on_parts, folders, read), _packed(off_parts, folders, read)
    if not on_tables:
        raise _core.InputError("there are no detections to sift; pass a table or a file")
    options: dict[str, object] = {
        "on": on or ("" if cadence else None),
        "recording_folders": folders,
        "arrays": unchanged(held),
        "site": site if site is None or isinstance(site, str) else ",".join(map(str, site)),
        **calibration_options(sefd_jy, distance_pc),
    }
    with python_errors():
        packed = _core.sift(on_tables, off_tables, mask_files, masked_hz, options, warn)
        candidates = unpack(packed, held)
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

    `candidates` may also be a survey's folder. `recording_folders` says where to seek files that
    have moved.
    """
    folders = [existing(folder) for folder in recording_folders]
    with python_errors(), as_file(candidates) as source:
        target = writable(output, overwrite)
        _core.report(source, target, overwrite, top, folders, arrays_of(candidates), warn)
