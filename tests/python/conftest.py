"""Finds the program, and runs it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("MULTIBEAM_PROGRAM", SOURCE / "build" / "multibeam")).resolve()
DATA = Path(os.environ.get("MULTIBEAM_TEST_DATA", SOURCE.parent / "shared"))

# The Python module of the same build, if it has one.
sys.path.insert(0, str(PROGRAM.parent / "python"))


@pytest.fixture(scope="session")
def program():
    if not PROGRAM.is_file():
        pytest.fail(f"{PROGRAM} is missing; build it, or set MULTIBEAM_PROGRAM")
    return PROGRAM


@pytest.fixture(scope="session")
def run(program):
    """Runs a command of the program, and checks its exit status."""

    def run_command(*arguments, status=0, **options):
        command = [program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    return run_command


@pytest.fixture(scope="session")
def data_dir():
    """Real recordings. A test that needs them is skipped where they are absent."""
    if not DATA.is_dir():
        pytest.skip(f"no reference data in {DATA}; docs/developing.md says how to get it")
    return DATA
