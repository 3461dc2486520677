"""Reads recordings through the program, as `info --json` and `convert` show them."""

import json
from types import SimpleNamespace

import h5py
import numpy as np
import pytest


@pytest.fixture
def read(run, tmp_path_factory):
    """What info says, and `data` of shape (beam, polarization, channel, time)."""
    copy = tmp_path_factory.mktemp("converted") / "copy.h5"

    def read_recording(path, *options, status=0):
        info = SimpleNamespace(**json.loads(run("info", path, "--json", *options).stdout))
        run("convert", path, copy, "--force", *options, status=status)
        with h5py.File(copy) as file:
            shape = len(info.beams), info.polarizations, info.channels, info.samples
            info.data = file["samples"][:].reshape(shape)
        info.segments = [tuple(segment.values()) for segment in info.segments]
        info.warnings = " ".join(info.warnings)
        return info

    return read_recording


@pytest.fixture
def refusal(run, tmp_path):
    """The one line with which a recording is refused."""

    def refuse(path, *options):
        error = run("convert", path, tmp_path / "never.h5", *options, status=2).stderr
        assert error.count("\n") == 1 and not list(tmp_path.glob("*never.h5*"))
        return error

    return refuse


@pytest.fixture
def counts():
    """Makes complex samples whose parts are whole numbers that fit in a byte."""
    generator = np.random.default_rng(5)
    return lambda *shape: generator.integers(-100, 100, (*shape, 2)) @ [1, 1j]
