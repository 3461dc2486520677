"""What users stored with release 6ea7dfe opens whole. Later releases may add, but never take."""

import json
import os
import shutil
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

STORED = Path(__file__).parent / "6ea7dfe"
SEARCH = ["search", "recording.h5", "--settings", "settings.toml", "--device", "cpu"]
# These say which program wrote a file, and where it lies.
PROVENANCE = {"program_version", "format_version", "path"}


@pytest.fixture(autouse=True)
def stored_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    changed_s = datetime(2026, 1, 2, tzinfo=timezone.utc).timestamp()  # git keeps no times
    os.utime("recording.h5", (changed_s, changed_s))


def load_json(path):
    return json.loads(Path(path).read_text())


def assert_holds(now, stored, place=""):
    """Every stored value is still there."""
    if isinstance(stored, dict):
        for key in stored.keys() - PROVENANCE:
            assert key in now, f"{place}/{key}"
            assert_holds(now[key], stored[key], f"{place}/{key}")
    elif isinstance(stored, list):
        assert len(now) == len(stored), place
        for index, item in enumerate(stored):
            assert_holds(now[index], item, f"{place}/{index}")
    else:
        assert now == stored, place


def keys_in(value, place=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, place)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in keys_in(item, f"{place}/{name}")}
    return {place}


def assert_holds_node(now, stored):
    for name in stored.attrs.keys() - PROVENANCE:
        np.testing.assert_array_equal(now.attrs[name], stored.attrs[name], name)
    if isinstance(stored, h5py.Group):
        for name in stored:
            assert_holds_node(now[name], stored[name])
    elif stored.name == "/run":
        assert_holds(json.loads(now[()]), json.loads(stored[()]))
    elif stored.dtype.names:
        for column in stored.dtype.names:
            np.testing.assert_array_equal(now[column], stored[column], column)
    else:
        np.testing.assert_array_equal(now, stored, stored.name)


def assert_holds_hdf5(now_path, stored_path):
    with h5py.File(now_path) as now, h5py.File(stored_path) as stored:
        assert_holds_node(now, stored)


def assert_holds_csv(now_path, stored_path):
    stored = pd.read_csv(stored_path)
    pd.testing.assert_frame_equal(pd.read_csv(now_path)[stored.columns], stored, check_exact=True)
    assert_holds(load_json(f"{now_path}.json"), load_json(f"{stored_path}.json"))


@pytest.mark.parametrize("name", ["recording", "detections", "candidates"])
def test_an_hdf5_file_is_read_whole(run, name):
    run("convert", f"{name}.h5", "copy.h5")
    assert_holds_hdf5("copy.h5", f"{name}.h5")
    facts = json.loads(run("info", f"{name}.h5", "--json").stdout)
    assert_holds(facts, load_json(f"{name}.info.json"))


@pytest.mark.parametrize("name", ["detections", "candidates"])
def test_a_csv_file_is_read_whole(run, name):
    run("convert", f"{name}.csv", "copy.csv")
    assert_holds_csv("copy.csv", f"{name}.csv")


def test_shards_still_join(run):
    run("convert", "shard1.h5", "shard0.h5", "joined.h5")
    run("validate", "joined.h5", "detections.h5", "--strict")


@pytest.mark.parametrize("extension", ["h5", "csv"])
def test_results_are_still_sifted_and_reported(run, extension):
    run("sift", f"detections.{extension}", "--mask", "mask.csv", "-o", "sifted.csv")
    sifted = pd.read_csv("sifted.csv").fillna({"flags": ""})
    tone = sifted[(sifted.start_frequency_hz - 1420_399_930).abs() < 1].iloc[0]
    assert tone.drift_hz_s == pytest.approx(0.2, abs=0.05) and tone.false_alarms < 1e-6
    assert "masked" in sifted[(sifted.frequency_hz - 1420_400_064).abs() < 9].iloc[0]["flags"]
    done = run("report", f"candidates.{extension}", "-o", "page.html", "--recordings", ".")
    count = len(pd.read_csv("candidates.csv"))
    assert f"listed: {count}, with pictures: {count}" in done.stdout


def test_a_settings_file_gives_the_same_settings(run):
    run(*SEARCH, "-o", "again.csv")
    assert_holds(
        load_json("again.csv.json")["settings"], load_json("detections.csv.json")["settings"]
    )


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ("whole.csv", ""),
        ("subbands.csv", "--set subband_hz=100 --beam-width 0.05 --time 0:50 --beams north"),
    ],
)
def test_a_journal_resumes_to_the_rows_of_an_unbroken_run(run, output, options):
    search = [*SEARCH, *options.split()]
    plain = ["--set", "follow_ups=0", "--max-curvature", "0"]  # as the run began
    run(*search, *plain, "-o", "unbroken.csv", "--profile-json", "unbroken.json")
    run(*search, "-o", output, "--resume", "--set", "spike_thresh=22", status=2)
    run(*search, "-o", output, "--resume", "--profile-json", "resumed.json")
    assert 0 < load_json("resumed.json")["samples"] < load_json("unbroken.json")["samples"]
    assert len(pd.read_csv(output)) == len(pd.read_csv("unbroken.csv")) > 0
    run("validate", output, "unbroken.csv", "--strict")
    assert not Path(f"{output}.journal").exists()


def test_the_same_commands_still_write_every_file_key_and_column(program, tmp_path, monkeypatch):
    fresh = tmp_path / "fresh"
    fresh.mkdir()
    for name in ("scene.toml", "settings.toml", "mask.csv", "commands.sh"):
        shutil.copy(name, fresh)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    subprocess.run(["bash", "commands.sh"], cwd=fresh, check=True)

    for stored in STORED.glob("*.json"):
        lost = keys_in(load_json(stored)) - keys_in(load_json(fresh / stored.name))
        assert {key for key in lost if not key.startswith("/best/")} == set(), stored.name
    assert load_json(fresh / "profile.json")["format_version"] == 1
    for name in ("detections", "candidates"):
        # Scripts count columns too, so a new one goes last.
        columns = list(pd.read_csv(f"{name}.csv"))
        assert list(pd.read_csv(fresh / f"{name}.csv"))[: len(columns)] == columns
        with h5py.File(f"{name}.h5") as stored, h5py.File(fresh / f"{name}.h5") as now:
            assert set(stored) <= set(now)
            for column in columns:
                assert now[name].dtype[column].kind == stored[name].dtype[column].kind, column
    assert_holds_hdf5(fresh / "recording.h5", "recording.h5")
    widths = [np.loadtxt(folder / "detections.dat", ndmin=2).shape[1] for folder in (STORED, fresh)]
    assert widths[0] == widths[1]
