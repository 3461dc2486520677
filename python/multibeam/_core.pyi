from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The layout's name, the rows, the run's JSON, the best rows, and profiles by their rows.
_Packed = tuple[str, NDArray[np.uint8], str, NDArray[np.uint8], dict[bytes, bytes]]
# The power, and its edges in time and frequency.
_Picture = tuple[NDArray[np.float32], tuple[float, float], tuple[float, float]]
_Arrays = list[dict[str, Any]]
_Listener = Callable[[str], None]

class InputError(ValueError): ...
class MachineError(RuntimeError): ...

class Reader:
    def __init__(self, path: Path, options: dict[str, object], /) -> None: ...
    def facts_json(self) -> str: ...
    def read(
        self, beam: int, polarization: int, channel: int, first: int, out: NDArray[np.complex64], /
    ) -> None: ...

class PowerReader:
    def __init__(self, path: Path, options: dict[str, object], /) -> None: ...
    def facts_json(self) -> str: ...
    def read(self, first_row: int, first_channel: int, out: NDArray[np.float32], /) -> None: ...

class Review:
    def __init__(self, folder: Path, port: int, /) -> None: ...
    def address(self) -> str: ...

def is_filterbank(path: Path, /) -> bool: ...
def version() -> str: ...
def override_names() -> list[str]: ...
def columns(layout: str, /) -> list[tuple[str, str]]: ...
def search(
    options: dict[str, object],
    note: _Listener,
    warn: _Listener,
    progress: Callable[[float, int, int, float | None], None],
    /,
) -> _Packed: ...
def sift(
    on: list[_Packed],
    off: list[_Packed],
    mask_files: list[Path],
    masked_hz: list[tuple[float, float]],
    options: dict[str, object],
    warn: _Listener,
    /,
) -> _Packed: ...
def report(
    candidates: Path,
    output: Path,
    overwrite: bool,
    top: int,
    recording_folders: list[Path],
    arrays: _Arrays,
    warn: _Listener,
    /,
) -> None: ...
def voltages(
    row: list[_Packed], recording_folders: list[Path], arrays: _Arrays, /
) -> tuple[NDArray[np.complex64], float, float, float]: ...
def waterfalls(
    row: list[_Packed], recording_folders: list[Path], arrays: _Arrays, with_scans: bool, /
) -> tuple[_Picture, dict[int, _Picture]]: ...
def stamps(
    candidates: Path,
    folder: Path,
    overwrite: bool,
    top: int,
    recording_folders: list[Path],
    arrays: _Arrays,
    warn: _Listener,
    /,
) -> None: ...
def add_to_survey(
    folder: Path,
    options: dict[str, object],
    warn: _Listener,
    progress: Callable[[float, int, int, float | None], None],
    /,
) -> None: ...
def require_survey(folder: Path, /) -> None: ...
def list_survey(
    folder: Path, kind: str, query: dict[str, object], /
) -> tuple[list[str], list[list[float | str]]]: ...
def mark_survey(folder: Path, ids: list[str], options: dict[str, object], /) -> None: ...
def read_table(paths: list[Path], folders: list[Path], warn: _Listener, /) -> _Packed: ...
def write_table(
    tables: list[_Packed], path: Path, overwrite: bool, sources: list[Path], folders: list[Path], /
) -> None: ...
