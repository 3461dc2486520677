"""`survey`, `list` and `mark`."""

import json
import os
import resource
import shutil
import sqlite3
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import survey_scenes as scenes
from survey_scenes import DAY_S, SCAN_S, SEARCH, TONE_HZ, cadence, write_scan


def test_files_are_grouped_by_their_headers_and_each_tone_is_listed_once(night, store, listed):
    result = scenes.score(night[1], listed(store, "--observations"), listed(store))
    assert (
        result["grouped rightly"]
        == result["tone listed once"]
        == result["fault told rightly"]
        == 24
    )


@pytest.mark.parametrize("missing", range(6))
def test_two_sources_in_turn_keep_their_tone_whichever_scan_is_missing(
    run, listed, tmp_path, missing
):
    files = cadence(tmp_path / "data", 0, "A", 5, scans=set(range(6)) - {missing})
    assert "Incomplete" in run("survey", *files, *SEARCH, "-o", tmp_path / "s").stdout
    assert listed(tmp_path / "s").target.tolist() == ["A"]
    assert len(listed(tmp_path / "s", "--observations")) == (2 if missing in (0, 5) else 1)


def test_a_second_run_does_nothing_and_keeps_its_settings(run, night, store):
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*.h5")}
    assert "Added 0 of" in run("survey", night[0], "-o", store).stdout
    assert {path: path.stat().st_mtime_ns for path in store.rglob("*.h5")} == before
    refusal = run("survey", night[0], "--max-drift", "2", "-o", store, status=2).stderr
    assert "was searched with drift_ranges = [{ limit_hz_s = 1 }]" in refusal
    assert (
        "the default carrier_snr"
        in run("survey", night[0], "--snr", "9", "-o", store, status=2).stderr
    )
    same = run("survey", night[0], "--set", "max_drift_hz_s=1.0", "-o", store).stdout
    assert "Added 0 of" in same


def test_any_order_and_any_shards_give_the_same_list(run, night, finished, listed, tmp_path):
    files = sorted(night[0].iterdir())
    np.random.default_rng(1).shuffle(files)
    for part in range(3):
        run("survey", *files[part::3], *SEARCH, "-o", tmp_path / "parts")
        run("survey", night[0], *SEARCH, "--shard", f"{part}/3", "-o", tmp_path / "shards")
    assert not (tmp_path / "shards/index.sqlite").exists()
    for options in (["--all"], ["--observations"]):
        for other in ("parts", "shards"):
            pd.testing.assert_frame_equal(
                listed(tmp_path / other, *options), listed(finished, *options)
            )


def test_what_cannot_be_read_is_listed_and_the_rest_is_finished(run, listed, tmp_path):
    files = cadence(tmp_path / "data", 0, "A", 5)
    files[3].write_bytes(files[3].read_bytes()[:40])
    said = run("survey", tmp_path / "data", *SEARCH, "-o", tmp_path / "data/s", status=4).stdout
    assert f"Not read: {files[3]}" in said and "it lacks 1 scan" in said
    assert listed(tmp_path / "data/s").on_scans.tolist() == [3]
    assert "holds other files" in run("survey", *files, "-o", tmp_path / "data", status=2).stderr


def test_a_dry_run_lists_the_observations_and_writes_nothing(run, night, tmp_path):
    said = run("survey", night[0], *SEARCH, "-o", tmp_path / "s", "--dry-run").stdout
    assert said.count("New: ") >= 24 and "will take about" in said and not any(tmp_path.iterdir())


def test_a_verdict_follows_its_signal_when_the_cadence_is_completed(run, listed, tmp_path):
    store = tmp_path / "s"
    early = cadence(tmp_path / "early", 0, "A", 5, scans=range(4))
    run("survey", *early, *SEARCH, "-o", store)
    first = listed(store).iloc[0]
    run("mark", store, first.id, "--verdict", "follow_up")
    run("mark", store, first.id, "--note", "again")
    shutil.rmtree(tmp_path / "early")
    run("survey", *cadence(tmp_path / "late", 0, "A", 5, scans=(4, 5)), "-o", store)
    (now,) = listed(store).itertuples()
    assert now.id != first.id and (now.on_scans, now.verdict, now.note) == (3, "follow_up", "again")
    assert len(listed(store, "--observations")) == 1

    (tmp_path / "mask.csv").write_text("1420.0MHz,1420.1MHz\n")
    run("survey", tmp_path / "late", "--mask", tmp_path / "mask.csv", "-o", store)
    assert listed(store).empty
    assert listed(store, "--all", "--verdict", "follow_up")["flags"].tolist() == ["masked"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_line_at_another_target_flags_earlier_candidates_too(run, listed, tmp_path, order):
    nights = [
        cadence(tmp_path / "a", 0, "A", 5),
        cadence(tmp_path / "b", DAY_S, "B", 9, TONE_HZ + 60, local=True),
    ]
    for index in order:
        run("survey", *nights[index], *SEARCH, "-o", tmp_path / "s")
    assert listed(tmp_path / "s").empty
    own, other = (listed(tmp_path / "s", "--all", "--target", name).iloc[0] for name in "ab")
    assert (own["flags"], own.reason) == ("off_source", f"also at another target, as {other.id}")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("lit_scans", [(1, 3, 5), (5,), (0, 1)])
def test_a_line_counts_in_whichever_scans_of_the_other_target(
    run, listed, tmp_path, order, lit_scans
):
    (tmp_path / "b").mkdir()
    other = [
        write_scan(
            tmp_path / f"b/{scan}.fil",
            DAY_S + SCAN_S * scan,
            "BCBDBE"[scan],
            (9, 20 + scan % 2 * (2 + scan)),
            [(TONE_HZ - 70 + 0.2 * SCAN_S * scan, 0.2)] * 2 * (scan in lit_scans),
        )
        for scan in range(6)
    ]
    for index in order:
        run(
            "survey",
            *[cadence(tmp_path / "a", 0, "A", 5), other][index],
            *SEARCH,
            "-o",
            tmp_path / "s",
        )
    assert listed(tmp_path / "s").empty
    assert "another target" in listed(tmp_path / "s", "--all", "--target", "A").reason[0]


@pytest.mark.parametrize("drift_hz_s", [0.2, -0.65])
@pytest.mark.parametrize(
    "apart_hz, faster_hz_s, left", [(0, 0, 0), (1, 0, 0), (5.5, 0, 2), (0, 0.007, 2)]
)
def test_tones_of_two_targets_rule_each_other_out_only_if_they_are_one(
    run, listed, tmp_path, drift_hz_s, apart_hz, faster_hz_s, left
):
    data = tmp_path / "data"
    cadence(data, 0, "A", 5, drift_hz_s=drift_hz_s)
    cadence(data, DAY_S, "B", 9, TONE_HZ + apart_hz, drift_hz_s=drift_hz_s + faster_hz_s)
    run("survey", tmp_path / "data", *SEARCH, "-o", tmp_path / "s")
    assert len(listed(tmp_path / "s")) == left


def test_the_occupied_bands_serve_as_a_mask(run, finished, listed, tmp_path):
    run("list", finished, "--occupied", "-o", tmp_path / "mask.csv")
    bands = pd.read_csv(tmp_path / "mask.csv")
    # Each of the two bands has one local line, which starts at 600 Hz.
    assert (bands.low_hz - [1420e6, 1421e6]).between(400, 600).all()
    assert (bands.high_hz - bands.low_hz < 500).all() and (bands.share_of_observations == 1).all()
    files = cadence(tmp_path / "data", 0, "A", 5, 1420e6 + 350)
    run("survey", *files, *SEARCH, "--mask", tmp_path / "mask.csv", "-o", tmp_path / "s")
    assert listed(tmp_path / "s", "--all")["flags"][0] == "masked"


def test_the_table_of_targets_adds_up_nights_and_nodes(run, listed, tmp_path):
    data, store, table = tmp_path / "data", tmp_path / "s", tmp_path / "targets.csv"
    band_hz, scan_s = scenes.CHANNELS * scenes.CHANNEL_HZ, scenes.ROWS * scenes.ROW_S
    cadence(data, 0, "HIP 1", 5)
    cadence(data, DAY_S, "HIP 1", 5)
    cadence(data, 2 * DAY_S, "B", 9)
    for node in (1, 5):  # the next band, and one apart
        write_scan(
            data / f"{node}.fil", 3 * DAY_S, "B", (9, 20), [], 1420e6 + node * band_hz, rows=8
        )
    table.write_text("Star;Distance (ly);SEFD\nhip1;32,6156;10\nB;;20\n")
    said = run("survey", data, *SEARCH, "--sefd", table, "--distance", table, "-o", store).stderr
    assert '"B" is not in the table of distances' in said
    joined, apart, twice = listed(store, "--targets").itertuples()
    assert (joined.high_hz - joined.low_hz, joined.time_s) == pytest.approx(
        (2 * band_hz, 1.75 * scan_s)
    )
    assert joined.limit_cn0_hz == apart.limit_cn0_hz > 1.3 * twice.limit_cn0_hz
    assert (twice.target, twice.observations, twice.time_s) == (
        "HIP 1",
        2,
        pytest.approx(6 * scan_s),
    )
    assert twice.limit_flux_w_m2 == pytest.approx(twice.limit_cn0_hz * 10e-26, rel=1e-9, abs=0)
    assert twice.limit_eirp_w == pytest.approx(1.1965e36 * twice.limit_flux_w_m2, rel=1e-3)
    assert np.isnan(joined.limit_eirp_w) and joined.sefd_jy == 20

    table.write_text("target,distance\nHIP_1,32.6156 ly\nB,4\n")
    assert "Added 3 of 5" in run("survey", data, "--distance", table, "-o", store).stdout
    table.unlink()
    assert "Added 0 of 5" in run("survey", data, "-o", store).stdout
    assert listed(store, "--targets", "--target", "b").distance_pc.tolist() == [4, 4]


def test_what_the_recordings_showed_outlasts_them(run, listed, tmp_path):
    data, store, faint_hz = tmp_path / "data", tmp_path / "s", TONE_HZ + 3000
    data.mkdir()
    for scan in range(6):
        tones = [(TONE_HZ + 0.2 * SCAN_S * scan, 0.2)] * 3 * (scan % 2 == 0)
        tones += [(faint_hz - 0.3 * SCAN_S * scan, -0.3)] * (1 if scan % 2 else 3)
        write_scan(
            data / f"{scan}.fil", SCAN_S * scan, "AB"[scan % 2], (5, 20 + scan % 2 * 2), tones
        )
    run("survey", data, *SEARCH, "--snr", "100", "-o", store)
    before = listed(store, "--all")
    assert before.reason.fillna("").tolist() == ["", "also in scans 2, 4, 6"]
    (tmp_path / "mask.csv").write_text("1420.0MHz,1420.1MHz\n")
    run("survey", data, "--mask", tmp_path / "mask.csv", "-o", store)
    shutil.rmtree(data)
    (tmp_path / "mask.csv").write_text("")
    run("survey", store, "--mask", tmp_path / "mask.csv", "--sefd", "10", "-o", store)
    after = listed(store, "--all")
    assert after[["id", "reason"]].equals(before[["id", "reason"]]) and after.flux_w_m2[0] > 0


ARRAY = """
start_time = 2026-01-0{day}T00:00:00Z
center_frequency_hz = 1420e6
duration_s = 14
polarizations = 2
beam = [
  {{ name = "star {day}a", ra_deg = {day}0, dec_deg = -15.9 }},
  {{ name = "star {day}b", ra_deg = {day}0, dec_deg = -15.8 }},
]
array = {{ antennas = 8, ra_deg = {day}0, dec_deg = -15.9 }}
[[signal]]
kind = "tone"
ra_deg = {day}0
dec_deg = -15.8
offset_hz = {day}000
drift_hz_s = 0.5
cn0_hz = 2
"""


def test_arrays_find_their_recipes(run, listed, tmp_path):
    raw, recipes, store = tmp_path / "raw", tmp_path / "recipes", tmp_path / "s"
    raw.mkdir()
    recipes.mkdir()
    for day in (1, 2):
        (tmp_path / "scene.toml").write_text(ARRAY.format(day=day))
        run("simulate", tmp_path / "scene.toml", "-o", raw / f"{day}.0000.raw")
    first, second = sorted(raw.glob("*.bfr5"))
    first.rename(recipes / "any name.bfr5")
    late = second.rename(tmp_path / "late.bfr5")
    assert (
        "its recipe is missing"
        in run("survey", raw, recipes, *SEARCH, "-o", store, status=4).stdout
    )
    late.rename(recipes / "late.bfr5")
    assert "Added 1 of 2" in run("survey", raw, "--beam-recipe", recipes, "-o", store).stdout
    assert sorted(listed(store).target) == ["star 1b", "star 2b"]
    assert listed(store, "--targets").shortlist.tolist() == [0, 1, 0, 1]
    assert listed(store, "--observations", "--target", "star 2a").fault.isna().tolist() == [True]

    run("search", raw, *SEARCH, "--beam-recipe", recipes, "-o", tmp_path / "found.csv")
    inputs = json.loads((tmp_path / "found.csv.json").read_text())["inputs"]
    assert [os.path.basename(each["overrides"]["beam_recipe"]) for each in inputs] == [
        "any name.bfr5",
        "late.bfr5",
    ]

    shutil.rmtree(recipes)
    run("survey", raw, "--sefd", "10", "-o", store)
    assert sorted(listed(store).target) == ["star 1b", "star 2b"]


def test_a_signal_that_returns_at_its_barycentric_frequency_is_one(run, listed, tmp_path):
    store = tmp_path / "s"
    run("survey", *cadence(tmp_path / "a", 0, "A", 5), *SEARCH, "-o", store)
    later_s = 86164  # a sidereal day, after which the drift is the same
    run("survey", *cadence(tmp_path / "x", later_s, "A", 5), *SEARCH, "-o", tmp_path / "trial")
    first = listed(store).iloc[0]
    shift_hz = (
        first.barycentric_frequency_hz - listed(tmp_path / "trial").barycentric_frequency_hz[0]
    )
    run("mark", store, first.id, "--verdict", "follow_up")
    run("survey", *cadence(tmp_path / "b", later_s, "A", 5, TONE_HZ + shift_hz), "-o", store)
    (found,) = listed(store).itertuples()
    assert abs(shift_hz) > 100 and (found.observations, found.verdict) == (2, "follow_up")


def test_queries(run, finished, listed):
    every = listed(finished)
    one = every.iloc[7]
    for options, wanted in [
        (["--frequency", "1420.9:1422MHz"], every.frequency_hz > 1420.9e6),
        (["--barycentric", f"{one.barycentric_frequency_hz - 1}:"], None),
        (["--drift=-1:0"], every.drift_hz_s < 0),
        (["--target", one.target.upper()], every.target == one.target),
        (["--near", f"{one.ra_deg + 0.3},{one.dec_deg},0.5"], every.target == one.target),
        (["--dates", "2023-02-25"], every.mjd < 60001),
        (["--dates", "2023-02-26:2023-02-27"], every.mjd > 60001),
        (["--dates", "2023-02-27,2023-02-26"], every.mjd > 60001),
        (["--dates", "2023-02-25T03:00,"], every.mjd > 60000.125),
        (["--on-scans", "3"], every.on_scans == 3),
        (["--target", "x' OR '1'='1"], every.mjd < 0),
    ]:
        if wanted is None:
            wanted = every.barycentric_frequency_hz >= one.barycentric_frequency_hz - 1
        assert listed(finished, *options).id.tolist() == every[wanted].id.tolist(), options
    assert run("list", finished).stdout.splitlines()[8].split()[0] == one.id
    assert len(run("list", finished, "--observations").stdout.splitlines()) >= 25
    for other in ("--observations", "--targets", "--occupied"):
        assert "among candidates" in run("list", finished, other, "--drift=0:1", status=2).stderr
    with sqlite3.connect(finished / "index.sqlite") as index:
        assert sorted(pd.read_sql("SELECT * FROM shortlist", index).id) == sorted(every.id)


def test_python_asks_and_marks_as_the_commands_do(store, listed):
    multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
    survey = multibeam.Survey(store)
    falling = survey.candidates(drift_hz_s=(-1, 0))
    assert falling["id"].tolist() == listed(store, "--drift=-1:0").id.tolist()
    survey.mark(falling["id"][:2], "known_source", note="é")
    marked = survey.candidates(verdict="known_source").to_pandas()
    assert (
        marked.note.tolist()
        == listed(store, "--verdict", "known_source").note.tolist()
        == ["é"] * 2
    )
    assert len(survey.observations(target="star 3").to_astropy()["low_hz"].to("MHz")) == 2
    assert len(survey.candidates(target="nobody")) == 0
    with pytest.raises(multibeam.InputError, match="not a survey"):
        multibeam.Survey(store / "scans")


def test_python_adds_to_a_survey_that_the_command_began(run, listed, tmp_path):
    multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
    store = tmp_path / "s"
    run("survey", *cadence(tmp_path / "a", 0, "A", 5, local=True), *SEARCH, "-o", store)
    cadence(tmp_path / "b", DAY_S, "B", 9, TONE_HZ + 3000)
    mask = multibeam.Survey(store).occupied()
    survey = multibeam.survey(
        tmp_path / "b", store, max_drift_hz_s=1, sefd_jy={"a": 5, "b": 10}, mask=mask
    )
    assert survey.candidates()["target"].tolist() == ["B"]
    assert survey.candidates(target="A", all=True)["flags"][0] == "off_source,masked"
    assert survey.targets()["sefd_jy"].tolist() == [5, 10]
    survey.report(tmp_path / "survey.html")
    assert survey.candidates()["id"][0] in (tmp_path / "survey.html").read_text()
    with pytest.raises(multibeam.InputError, match="was searched with"):
        multibeam.survey(tmp_path / "b", store, max_drift_hz_s=2)


def test_notes_stay_text_and_outlive_the_index(run, store, listed):
    note = '=1+1,"x"\'); DROP TABLE verdicts; -- <b>é\nmore'
    ids = listed(store).id[:2].tolist()
    assert "no candidate" in run("mark", store, ids[0], "zzz", "--note", "x", status=2).stderr
    assert "not a verdict" in run("mark", store, ids[0], "--verdict", "ET", status=2).stderr
    assert not (store / "verdicts").exists()
    run("mark", store, *ids, "--verdict", "interference", "--note", note)
    before = listed(store, "--all")
    assert before.note.dropna().tolist() == ["'" + note] * 2
    for spoil in (lambda path: path.write_bytes(b"x" * 9999), os.remove):
        spoil(store / "index.sqlite")
        pd.testing.assert_frame_equal(listed(store, "--all"), before)


def test_writers_at_once_kills_and_full_disks_lose_no_verdict(program, night, store, listed):
    ids = listed(store).id.tolist()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def start(*command, most_bytes=resource.RLIM_INFINITY):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        return subprocess.Popen([program, *command], preexec_fn=limit, **quiet)

    def resift(turn):
        return ["survey", night[0], "--sefd", str(10 + turn), "-o", store]

    writers = [start("mark", store, each, "--note", each) for each in ids[:8]]
    assert [each.wait() for each in writers] == [0] * 8
    random = np.random.default_rng(2)
    for turn in range(40):
        command = resift(turn) if turn % 2 else ["mark", store, ids[9], "--note", ids[9]]
        if turn < 30:
            process = start(*command)
            time.sleep(random.uniform(0, 0.4 if turn % 2 else 0.04))
            process.kill()
            process.wait()
        else:
            assert start(*command, most_bytes=int(2 ** random.uniform(4, 14))).wait() == 3
        noted = listed(store).dropna(subset="note")
        assert set(ids[:8]) <= set(noted.id) and (noted.id == noted.note).all()
    assert start(*resift(0)).wait() == 0
    assert listed(store).id.tolist() == ids


def test_voltages_and_tables_of_hits_are_observations_too(run, listed, tmp_path):
    data = tmp_path / "data"
    for path in cadence(tmp_path / "raw", DAY_S, "B", 9):
        data.mkdir(exist_ok=True)
        run("search", path, *SEARCH, "-o", data / f"{path.stem}.dat")
    shutil.rmtree(tmp_path / "raw")
    (tmp_path / "scene.toml").write_text(
        'source_name = "V"\nsamples = 131072\n[cadence]\nscans = 4\n[[signal]]\nkind = "tone"\n'
        'scans = "on"\noffset_hz = 900\ndrift_hz_s = 0.5\ncn0_hz = 30\n'
    )
    run("simulate", tmp_path / "scene.toml", "-o", data / "v.h5")
    run("survey", data, *SEARCH, "-o", tmp_path / "s")
    observations = listed(tmp_path / "s", "--observations")
    assert observations[["target", "on_scans", "off_scans"]].values.tolist() == [
        ["B", 3, 3],
        ["V", 2, 2],
    ]
    assert len(json.loads(observations.files[0])) == 6 and observations.limit_cn0_hz[1] > 0
    assert sorted(listed(tmp_path / "s").target) == ["B", "V"]


def test_a_joint_search_is_made_again_when_its_cadence_is_completed(run, listed, tmp_path):
    files = cadence(tmp_path / "data", 0, "A", 5)
    run("survey", *files[:4], *SEARCH, "--cadence", "-o", tmp_path / "parts")
    run("survey", *files[4:], "-o", tmp_path / "parts")
    run("survey", *files, *SEARCH, "--cadence", "-o", tmp_path / "whole")
    pd.testing.assert_frame_equal(listed(tmp_path / "parts"), listed(tmp_path / "whole"))
    assert listed(tmp_path / "whole").on_scans.tolist() == [3]


@pytest.mark.skipif(shutil.which("mpirun") is None, reason="Open MPI is not installed")
def test_mpi_ranks_share_the_observations(program, night, finished, listed, tmp_path):
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", program]
    command = [*launch, "survey", night[0], *SEARCH, "-o", tmp_path / "s"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if "no MPI" in done.stderr:
        pytest.skip("this build has no MPI")
    assert done.returncode == 0, done.stderr
    pd.testing.assert_frame_equal(listed(tmp_path / "s", "--all"), listed(finished, "--all"))
