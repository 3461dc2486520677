"""What users stored with each release opens whole. Later releases may add, but never take."""

import json
import os
import shutil
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401  (it unpacks filterbanks)
import numpy as np
import pandas as pd
import pytest

PROMISES = Path(__file__).parent
FIRST, SECOND = RELEASES = ["6ea7dfe", "8002d03"]
SEARCH = ["search", "recording.h5", "--settings", "settings.toml", "--device", "cpu"]
SCANS = ["scan_1_on.h5", "scan_2_off.h5", "scan_3_on.h5"]
# These say which program wrote a file, and where it lies.
PROVENANCE = {"program_version", "format_version", "path"}


def of_release(*releases):
    return pytest.mark.parametrize("release", releases)


def for_stored(ending):
    """Each release, with the name of each of its files that has this ending."""
    names = [
        (release, str(path.relative_to(PROMISES / release)).removesuffix(ending))
        for release in RELEASES
        for path in sorted((PROMISES / release).rglob(f"*{ending}"))
    ]
    return pytest.mark.parametrize(("release", "name"), names)


@pytest.fixture(autouse=True)
def stored_copy(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROMISES / release, tmp_path / "stored"))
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


@for_stored(".info.json")
def test_an_hdf5_file_is_read_whole(run, name):
    run("convert", f"{name}.h5", "copy.h5")
    assert_holds_hdf5("copy.h5", f"{name}.h5")
    facts = json.loads(run("info", f"{name}.h5", "--json").stdout)
    assert_holds(facts, load_json(f"{name}.info.json"))


@for_stored(".csv.json")
def test_a_csv_file_is_read_whole(run, name):
    run("convert", f"{name}.csv", "copy.csv")
    assert_holds_csv("copy.csv", f"{name}.csv")


@of_release(FIRST)
def test_shards_still_join(run):
    run("convert", "shard1.h5", "shard0.h5", "joined.h5")
    run("validate", "joined.h5", "detections.h5", "--strict")


@of_release(SECOND)
def test_a_stored_shard_joins_a_new_one(run):
    run(*SEARCH, "-o", "shard1.csv", "--shard", "1/2")
    assert "missing" not in run("convert", "shard1.csv", "shard0.csv", "joined.h5").stderr
    run("validate", "joined.h5", "detections.h5", "--strict")


@of_release(SECOND)
def test_a_finished_search_is_known_for_what_it_is(run):
    stored = Path("detections.h5").read_bytes()
    run(*SEARCH, "-o", "detections.h5", "--resume")
    run(*SEARCH, "-o", "detections.h5", "--resume", "--set", "spike_thresh=22", status=2)
    assert Path("detections.h5").read_bytes() == stored


@of_release(FIRST)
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


@of_release(SECOND)
@pytest.mark.parametrize("extension", ["h5", "csv"])
def test_a_cadence_is_still_sifted_and_reported(run, extension):
    run("sift", f"cadence_detections.{extension}", "-o", "sifted.csv")
    sifted = pd.read_csv("sifted.csv").fillna({"flags": ""})
    sky, others = sifted.iloc[0], sifted.iloc[1:]
    assert sky.start_frequency_hz == pytest.approx(1420_399_400, abs=3)
    assert (sky["flags"], sky.on_scans) == ("", 2) and sky.false_alarms < 1e-6
    assert len(others) > 0 and others["flags"].str.contains("off_source").all()
    done = run("report", f"cadence_candidates.{extension}", "-o", "page.html", "--recordings", ".")
    count = len(pd.read_csv("cadence_candidates.csv"))
    assert f"listed: {count}, with pictures: {count}" in done.stdout


@of_release(SECOND)
@pytest.mark.parametrize("prefix", ["", "cadence_"])
def test_a_stamp_still_gives_its_candidate(run, prefix):
    stamp = f"{prefix}stamps/candidate_0001.h5"
    run("search", stamp, "--max-drift", "0.5", "--device", "cpu", "-o", "again.csv")
    stored = pd.read_csv(f"{prefix}candidates.csv").iloc[0]
    found = pd.read_csv("again.csv")
    found = found[(found.frequency_hz - stored.frequency_hz).abs() < 3]
    assert (found.drift_hz_s - stored.drift_hz_s).abs().min() < 0.03


@of_release(*RELEASES)
def test_a_settings_file_gives_the_same_settings(run):
    run(*SEARCH, "-o", "again.csv")
    assert_holds(
        load_json("again.csv.json")["settings"], load_json("detections.csv.json")["settings"]
    )


@pytest.mark.parametrize(
    ("release", "output", "options"),
    [
        (SECOND, "whole.csv", ""),
        (FIRST, "whole.csv", ""),
        (FIRST, "subbands.csv", "--set subband_hz=100 --beam-width 0.05 --time 0:50 --beams north"),
    ],
)
def test_a_journal_resumes_to_the_rows_of_an_unbroken_run(run, release, output, options):
    search = [*SEARCH, *options.split()]
    as_begun = ["--set", "follow_ups=0", "--max-curvature", "0"] if release == FIRST else []
    run(*search, *as_begun, "-o", "unbroken.csv", "--profile-json", "unbroken.json")
    run(*search, "-o", output, "--resume", "--set", "spike_thresh=22", status=2)
    run(*search, "-o", output, "--resume", "--profile-json", "resumed.json")
    assert 0 < load_json("resumed.json")["samples"] < load_json("unbroken.json")["samples"]
    assert len(pd.read_csv(output)) == len(pd.read_csv("unbroken.csv")) > 0
    run("validate", output, "unbroken.csv", "--strict")
    assert not Path(f"{output}.journal").exists()


@of_release(SECOND)
def test_a_filterbank_journal_resumes_to_the_rows_of_an_unbroken_run(run):
    search = ["search", *SCANS, "--max-drift", "1", "--device", "cpu", "--set", "block_s=80"]
    run(*search, "-o", "unbroken.csv")
    run(*search, "-o", "scans.csv", status=2)
    refused = run(*search, "-o", "scans.csv", "--resume", "--snr", "9", status=2)
    assert "the settings changed" in refused.stderr
    assert "searched anew" in run(*search, "-o", "scans.csv", "--resume").stderr
    assert len(pd.read_csv("unbroken.csv")) > 0
    assert Path("scans.csv").read_text() == Path("unbroken.csv").read_text()
    assert not Path("scans.csv.journal").exists()


@of_release(*RELEASES)
def test_the_same_commands_still_write_every_file_key_and_column(program, tmp_path, monkeypatch):
    fresh = tmp_path / "fresh"
    fresh.mkdir()
    for given in ("*.toml", "mask.csv", "commands.sh"):
        for path in Path().glob(given):
            shutil.copy(path, fresh)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    subprocess.run(["bash", "commands.sh"], cwd=fresh, check=True)

    for stored in Path().rglob("*.json"):
        lost = keys_in(load_json(stored)) - keys_in(load_json(fresh / stored))
        assert {key for key in lost if not key.startswith("/best/")} == set(), stored
    assert load_json(fresh / "profile.json")["format_version"] == 1
    for table in ("detections", "candidates"):
        for path in Path().glob(f"*{table}.h5"):
            csv = path.with_suffix(".csv")
            columns = list(pd.read_csv(csv))
            assert set(columns) <= set(pd.read_csv(fresh / csv))
            with h5py.File(path) as stored, h5py.File(fresh / path) as now:
                assert set(stored) <= set(now)
                for column in columns:
                    assert now[table].dtype[column].kind == stored[table].dtype[column].kind, column
    for simulated in ["recording.h5", *Path().glob("scan_*.h5")]:
        assert_holds_hdf5(fresh / simulated, simulated)
    [dat] = Path().glob("*.dat")
    assert np.loadtxt(fresh / dat, ndmin=2).shape[1] == np.loadtxt(dat, ndmin=2).shape[1]
