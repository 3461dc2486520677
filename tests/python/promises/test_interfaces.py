"""A program written against an earlier release keeps working.

interfaces.json lists the options and Python names of 8002d03, with each function's parameters.
"""

import functools
import inspect
import json
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).parent / "6ea7dfe"
RELEASE = json.loads((STORED.parent / "interfaces.json").read_text())


def options_in(usage):
    """Each spelling, and whether it takes a value."""
    # Later releases of CLI11 give the long names a column of their own.
    usage = re.sub(r"^(  -\w,) +|^ {10}(?=--)", lambda found: found[1] or "  ", usage, flags=re.M)
    lines = re.findall(r"^  (-\S+)( \S)?", usage, re.MULTILINE)
    return {name: bool(value) for names, value in lines for name in names.split(",")}


def parameters_of(function):
    return [
        str(parameter.replace(annotation=parameter.empty))
        + (" by name" if parameter.kind == parameter.KEYWORD_ONLY else "")
        for parameter in inspect.signature(function).parameters.values()
    ]


@pytest.fixture(scope="module")
def multibeam():
    return pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")


@pytest.mark.parametrize("command", RELEASE["commands"])
def test_a_command_keeps_its_options(run, command):
    promised = RELEASE["commands"][command]
    now = options_in(run(*command.split(), "--help").stdout)
    assert {name for name in promised["with a value"].split() if not now.get(name)} == set()
    assert {name for name in promised["alone"].split() if now.get(name, True)} == set()


@pytest.mark.parametrize("name", RELEASE["python"])
def test_a_python_function_keeps_its_parameters(multibeam, name):
    promised = RELEASE["python"][name]
    now = parameters_of(functools.reduce(getattr, name.split("."), multibeam))
    assert set(promised) <= set(now)
    placed = [each for each in promised if not each.endswith(" by name") and "*" not in each]
    assert now[: len(placed)] == placed
    assert all("=" in added or "*" in added for added in set(now) - set(promised))


def test_python_objects_keep_their_attributes(multibeam):
    assert issubclass(multibeam.InputError, ValueError)
    assert issubclass(multibeam.MachineError, RuntimeError)
    assert re.fullmatch(r"\d+\.\d+\.\d+", multibeam.__version__)
    with multibeam.open(STORED / "recording.h5") as recording:
        assert (recording.path.name, recording.source_name) == ("recording.h5", "stored field")
        assert recording.format == "HDF5"
        assert (recording.sample_rate_hz, recording.center_frequency_hz) == (256, 1420.4e6)
        assert recording.channel_frequencies_hz == (1420.4e6,)
        assert recording.shape == (2, 1, 1, 16384)
        assert (recording.samples, recording.duration_s) == (16384, 64)
        assert recording.beams[1] == multibeam.Beam("south", 290, 19.8)
        assert recording.segments == (multibeam.Segment(0, 0, 0),)
        assert recording.start_time == "2026-01-01T00:00:00Z"
        assert (recording.beam_width_deg, recording.slew_deg_s) == (0.04, 0.01)
    for name in ("detections", "candidates"):
        table = multibeam.read_detections(STORED / f"{name}.h5")
        stored = pd.read_csv(STORED / f"{name}.csv")
        assert set(stored) <= set(table.dtype.names)
        assert table["power"] == pytest.approx(stored["power"].to_numpy(), rel=1e-12)
        assert table.run["settings"]["spike_thresh"] == 21
        assert isinstance(table, multibeam.Table) and "spike" in table.best["kind"]


def test_a_cpp_program_builds_and_runs_against_an_installed_copy(program, tmp_path):
    if not (program.parent / "cmake_install.cmake").exists():
        pytest.skip("the program is not in a build folder")
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    for command in (
        ["cmake", "--install", program.parent, "--prefix", prefix],
        ["cmake", "-S", STORED.parent, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["cmake", "--build", build],
    ):
        subprocess.run(command, check=True)
    for header in ("multibeam.h", "io/detection.h", "io/error.h", "io/kind.h"):
        assert (prefix / "include/multibeam" / header).is_file()
    printed = subprocess.check_output([build / "user_program", STORED], cwd=tmp_path, text=True)
    stored = pd.read_csv(STORED / "detections.csv")
    assert printed.split() == list(stored["kind"])
    assert (tmp_path / "page.html").is_file()
