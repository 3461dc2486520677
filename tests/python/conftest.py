"""Finds the program and runs it, and makes a survey for several tests to share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import survey_scenes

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


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    return folder, survey_scenes.write_survey(folder, 24, seed=5)


@pytest.fixture
def listed(run, tmp_path):
    def listed(store, *options):
        run("list", store, *options, "-o", tmp_path / "list.csv", "--force")
        return pd.read_csv(tmp_path / "list.csv")

    return listed


@pytest.fixture(scope="session")
def finished(run, night, tmp_path_factory):
    """The survey of that night. `store` is a copy that may be changed."""
    store = tmp_path_factory.mktemp("finished") / "survey"
    run("survey", night[0], *survey_scenes.SEARCH, "-o", store)
    return store


@pytest.fixture
def store(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")
