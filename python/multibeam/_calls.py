"""What every call into the library shares: paths going in, warnings and errors coming out."""

import errno
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._core import InputError

PathLike = str | os.PathLike[str]

# The library's advice names the command line's options.
_KEYWORDS = {
    "--sample-rate": "sample_rate_hz=",
    "--center-frequency": "center_frequency_hz=",
    "--start-time": "start_time=",
    "--datatype": "datatype=",
    "--dataset": "dataset=",
    "--beam-width": "beam_width_deg=",
    "--slew": "slew_deg_s=",
    "--swap-iq": "swap_iq=True",
    "--allow-outside-links": "allow_outside_links=True",
    "--preset": "preset=",
    "--max-drift": "max_drift_hz_s=",
    "--kinds": "kinds=",
    "--frequency": "frequency_hz=",
    "--time": "time_s=",
    "--beams": "beams=",
    "--device": "device=",
    "--threads": "threads=",
    "--memory": "memory=",
    "--recordings": "recording_folders=",
    "--force": "overwrite=True",
    "--resume": "resume=True",
}


def in_python_terms(message: str) -> str:
    message = message.replace("--device cpu", 'device="cpu"')
    return re.sub(r"(?<![\w/-])--[a-z-]+", lambda found: _KEYWORDS.get(found[0], found[0]), message)


def warn(message: str) -> None:
    # Past this function and the public one, to the caller's line.
    warnings.warn(in_python_terms(message), UserWarning, stacklevel=3)


@contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (in_python_terms(str(error)),)
        raise


def existing(path: PathLike) -> Path:
    found = Path(path).expanduser()
    # SigMF and GUPPI recordings can be named by the stem that their files share.
    if not found.exists() and not any(
        other.name.startswith(found.name + ".") for other in found.parent.glob("*")
    ):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(found))
    return found


def writable(path: PathLike, overwrite: bool) -> Path:
    target = Path(path).expanduser()
    if target.is_file() and not overwrite:
        raise FileExistsError(errno.EEXIST, "File exists; pass overwrite=True", str(target))
    return target
