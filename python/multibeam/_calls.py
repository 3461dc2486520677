"""What every call into the library shares: paths going in, warnings and errors coming out."""

import errno
import inspect
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._core import InputError, MachineError

PathLike = str | os.PathLike[str]


def in_python_terms(message: str) -> str:
    """The library names an option in backticks: `memory`, `device=cpu`, `overwrite=true`."""

    def keyword(found: re.Match[str]) -> str:
        name, value = found.groups()
        return f"{name}={'' if value is None else 'True' if value == 'true' else repr(value)}"

    return re.sub(r"(?<![^ (])`([a-z0-9_]+)(?:=([^`]+))?`", keyword, message)


def warn(message: str) -> None:
    # Past the module's own functions, to the caller's line.
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(in_python_terms(message), UserWarning, stacklevel=level)


@contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, MachineError) as error:
        error.args = (in_python_terms(str(error)),)
        raise


def expanded(path: PathLike) -> Path:
    """Every path goes through this, since no shell has put the home folder in place of ~."""
    return Path(os.path.expanduser(path))


def existing(path: PathLike) -> Path:
    found = expanded(path)
    # SigMF and GUPPI recordings can be named by the stem that their files share.
    if not found.exists() and not any(
        other.name.startswith(found.name + ".") for other in found.parent.glob("*")
    ):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(found))
    return found


def writable(path: PathLike, overwrite: bool) -> Path:
    target = expanded(path)
    if target.is_file() and not overwrite:
        raise FileExistsError(errno.EEXIST, "File exists; pass overwrite=True", str(target))
    return target
