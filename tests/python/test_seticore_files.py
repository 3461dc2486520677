"""seticore's .hits and .stamps, written and read, and a folder of recordings with its recipes."""

import shutil
from pathlib import Path

import capnp
import h5py
import numpy as np
import pandas as pd
import pytest
from array_scenes import ANTENNAS, CENTER_HZ, Array
from sift_scenes import Workshop

SCHEMA = capnp.load(
    str(Path(__file__).parents[2] / "io/seticore/schema.capnp"),
    imports=[str(Path(capnp.__file__).parents[1])],
)
RECIPE = ("--beam-recipe", "recipe.bfr5")
SEARCH = ("--max-drift", "1", "--kinds", "carrier")
OFFSET_HZ, DRIFT_HZ_S, BEAM = -2000, 0.7, 1

SCENE = """
center_frequency_hz = 1420e6
duration_s = 7
polarizations = 2
beam = [{{ name = "a", ra_deg = 26.0, dec_deg = -15.9 }}]
array = {{ antennas = 2, dec_deg = -15.9 }}
start_time = "2026-01-0{day}T20:00:00Z"
seed = {day}
signal = [{{ kind = "tone", ra_deg = 26.0, dec_deg = -15.9, offset_hz = {day}000, cn0_hz = 20 }}]
"""


def messages(kind, path):
    return list(kind.read_multiple_bytes(path.read_bytes(), traversal_limit_in_words=2**40))


def track_hz(time_s):
    return CENTER_HZ + OFFSET_HZ + DRIFT_HZ_S * time_s


@pytest.fixture(scope="module")
def shop(program, tmp_path_factory):
    """An array's antennas, their candidates, and a filterbank of the beam that holds the tone."""
    shop = Workshop(program, tmp_path_factory.mktemp("array"), SEARCH)
    array = Array(21, samples=1 << 18)
    array.delay_rates /= (
        10  # as in a real array, since viewers take the delay of the nearest second
    )
    array.add_from_sky(BEAM, array.tone(OFFSET_HZ, DRIFT_HZ_S, 30))
    array.save(shop.folder)
    shop.sift(shop.search("antennas", *RECIPE))
    pixels = ("--resolution", 9765.625 / 8192, "--integration", 2 * 8192 / 9765.625)
    shop.run("convert", "antennas.h5", "power.fil", *RECIPE, "--beams", BEAM, *pixels)
    return shop


@pytest.mark.parametrize("recording", [("antennas.h5", *RECIPE), ("power.fil",)])
def test_the_pixels_of_a_hit_show_the_tone_on_its_track(shop, tmp_path, recording):
    shop.run("search", *recording, *SEARCH, "-o", tmp_path / "a.hits")
    hit = max(messages(SCHEMA.Hit, tmp_path / "a.hits"), key=lambda hit: hit.signal.snr)
    scan, step_hz = hit.scan, 1e6 * hit.scan.channelStepMhz
    power = np.reshape(scan.pixels, (scan.rows, scan.channels))
    time_s = (scan.startMjd - 61041) * 86400 + (np.arange(scan.rows) + 0.5) * scan.rowS
    brightest_hz = 1e6 * scan.firstChannelMhz + step_hz * power.argmax(axis=1)
    assert scan.rows >= 8 and scan.channels > 80
    assert brightest_hz == pytest.approx(track_hz(time_s), abs=1.01 * abs(step_hz))
    assert 1e6 * hit.signal.frequencyMhz == pytest.approx(track_hz(time_s[0]), abs=abs(step_hz))
    assert abs(hit.signal.fineChannel - scan.firstFineChannel - power[0].argmax()) <= 1


def test_hits_alone_give_their_candidate_and_its_picture(shop, run, tmp_path):
    run("search", shop.folder / "power.fil", *SEARCH, "-o", tmp_path / "a.hits")
    run("sift", tmp_path / "a.hits", "-o", tmp_path / "a.csv")
    best = pd.read_csv(tmp_path / "a.csv").iloc[0]
    assert best.frequency_hz == pytest.approx(track_hz(best.time_s), abs=1.2)
    assert best.drift_hz_s == pytest.approx(DRIFT_HZ_S, abs=0.05)
    assert run("report", tmp_path / "a.csv", "-o", tmp_path / "a.html").stderr == ""


def test_voyagers_hits_give_its_three_lines(run, data_dir, tmp_path):
    hits = shutil.copy(data_dir / "recordings/fil_voyager/voyager_first3.hits", tmp_path)
    run("sift", hits, "-o", tmp_path / "a.csv")
    rows = pd.read_csv(tmp_path / "a.csv").sort_values("frequency_hz")
    first_row_hz = rows.start_frequency_hz + rows.drift_hz_s * 18.253611008 / 2
    assert list(first_row_hz) == pytest.approx([8419297028, 8419319368, 8419319684], abs=4)
    assert list(rows.drift_hz_s) == pytest.approx([-0.378, -0.39, -0.37], abs=0.02)
    run("report", tmp_path / "a.csv", "-o", tmp_path / "a.html")


def test_hits_that_are_cut_short_keep_their_whole_messages(shop, run, tmp_path):
    run("search", shop.folder / "power.fil", *SEARCH, "-o", tmp_path / "a.hits")
    whole = (tmp_path / "a.hits").read_bytes()
    count = len(messages(SCHEMA.Hit, tmp_path / "a.hits"))
    (tmp_path / "cut.hits").write_bytes(whole + whole[:100])
    assert "cut short" in run("convert", tmp_path / "cut.hits", tmp_path / "a.csv").stderr
    assert len(pd.read_csv(tmp_path / "a.csv")) == count
    (tmp_path / "none.hits").write_bytes(b"")
    run("sift", tmp_path / "none.hits", "-o", tmp_path / "none.csv")
    assert pd.read_csv(tmp_path / "none.csv").empty
    run("sift", tmp_path / "none.hits", tmp_path / "a.hits", "-o", tmp_path / "both.csv")
    assert set(pd.read_csv(tmp_path / "both.csv").input) == {1}
    (tmp_path / "text.hits").write_text("These are not messages.\n")
    assert "not seticore's" in run("info", tmp_path / "text.hits", status=2).stderr


def test_a_hit_countless_channels_from_its_pixels_is_refused(run, tmp_path):
    scan = {"firstChannelMhz": 1e11, "channelStepMhz": 1e-6, "rowS": 1, "rows": 2}
    hit = SCHEMA.Hit.new_message(signal={"frequencyMhz": 1420}, scan=scan)
    (tmp_path / "a.hits").write_bytes(hit.to_bytes())
    assert "describe no filterbank" in run("info", tmp_path / "a.hits", status=2).stderr


def test_a_stamp_forms_a_beam_with_the_gain_of_the_array(shop, tmp_path):
    shop.run("stamps", "candidates.h5", "--top", "1", "-o", tmp_path / "a.stamps")
    (stamp,) = messages(SCHEMA.Stamp, tmp_path / "a.stamps")
    shape = stamp.rows, stamp.channels, stamp.antennas
    voltages = np.array(stamp.voltages, np.float32).view(np.complex64).reshape(shape)
    sky_hz = 1e6 * (stamp.firstChannelMhz + stamp.channelStepMhz * np.arange(stamp.channels))
    with h5py.File(shop.folder / "recipe.bfr5") as recipe:
        times_s = recipe["delayinfo/time_array"][:]
        nearest = np.abs(stamp.startUnixS + stamp.rowS * np.c_[: stamp.rows] - times_s).argmin(1)
        delays_s = 1e-9 * recipe["delayinfo/delays"][:][nearest, BEAM]
        weights = recipe["calinfo/cal_all"][0, 0] * np.exp(
            2j * np.pi * sky_hz[:, None] * delays_s[:, None]
        )
    beam = np.abs((weights.conj() * voltages).sum(axis=2)) ** 2
    incoherent = (np.abs(voltages) ** 2).sum(axis=2)
    on_track = np.arange(stamp.rows), beam.argmax(axis=1)
    time_s = stamp.startUnixS - times_s[0] + (np.arange(stamp.rows) + 0.5) * stamp.rowS
    assert sky_hz[on_track[1]] == pytest.approx(track_hz(time_s), abs=1e6 * stamp.channelStepMhz)
    excess = [power[on_track].mean() - np.median(power) for power in (beam, incoherent)]
    assert excess[0] / excess[1] == pytest.approx(ANTENNAS, rel=0.1)


def test_each_stamp_is_beamformed_and_searched_again(shop, tmp_path):
    shop.run("stamps", "candidates.h5", "--top", "1", "-o", tmp_path / "a.stamps")
    (tmp_path / "two.stamps").write_bytes(2 * (tmp_path / "a.stamps").read_bytes())
    shop.run("search", tmp_path / "two.stamps", *RECIPE, *SEARCH, "-o", tmp_path / "a.csv")
    rows = pd.read_csv(tmp_path / "a.csv")
    for _, best in rows.loc[rows.groupby("input").snr.idxmax()].iterrows():
        assert (best.beam, best.drift_hz_s) == (BEAM, pytest.approx(DRIFT_HZ_S, abs=0.05))
        assert best.frequency_hz == pytest.approx(track_hz(best.time_s), abs=1.5)
    assert set(rows.input) == {0, 1}


def test_stamps_fail_if_their_recording_is_gone(shop, run, tmp_path):
    for name in "antennas.h5", "recipe.bfr5":
        shutil.copy(shop.folder / name, tmp_path)
    own = Workshop(shop.program, tmp_path, SEARCH)
    own.sift(own.search("antennas", *RECIPE))
    (tmp_path / "antennas.h5").unlink()
    done = run("stamps", "candidates.h5", "-o", "a.stamps", cwd=tmp_path, status=4)
    assert "antennas.h5" in done.stderr


@pytest.fixture
def night(run, tmp_path):
    """Two recordings in raw/, each with a tone at its number in kHz, and recipes/."""
    for folder in "raw", "recipes":
        (tmp_path / folder).mkdir()
    for day in 1, 2:
        (tmp_path / "scene.toml").write_text(SCENE.format(day=day))
        run("simulate", "scene.toml", "-o", f"raw/scan{day}.0000.raw", cwd=tmp_path)
        (recipe,) = (tmp_path / "raw").glob("*.bfr5")
        recipe.rename(tmp_path / f"recipes/{3 - day}.bfr5")
    return "search", "raw", "--beam-recipe", "recipes", *SEARCH


@pytest.mark.parametrize("format", ["h5", "csv", "dat", "hits"])
def test_a_folder_gives_one_result_for_each_recording(run, night, tmp_path, format):
    for shard in "0/2", "1/2":
        run(*night, "-o", "found/", "--format", format, "--shard", shard, cwd=tmp_path)
    for day in 1, 2:
        run("sift", f"found/scan{day}.{format}", "-o", f"{day}.csv", cwd=tmp_path)
        best_hz = pd.read_csv(tmp_path / f"{day}.csv").frequency_hz[0]
        assert best_hz == pytest.approx(CENTER_HZ + 1000 * day, abs=2)


def test_a_recording_without_its_recipe_is_no_success(run, night, tmp_path):
    (tmp_path / "recipes/1.bfr5").unlink()
    assert "scan2" in run(*night, "-o", "found/", cwd=tmp_path, status=4).stderr
    assert [path.name for path in (tmp_path / "found").iterdir()] == ["scan1.h5"]


def test_filterbanks_go_into_a_folder_too(shop, run, tmp_path):
    for name in "a.fil", "b.fil":
        shutil.copy(shop.folder / "power.fil", tmp_path / name)
    run("search", "a.fil", "b.fil", *SEARCH, "-o", "found/", cwd=tmp_path)
    run("search", "b.fil", *SEARCH, "-o", "alone.h5", cwd=tmp_path)
    run("validate", "found/b.h5", "alone.h5", "--strict", cwd=tmp_path)
    again = run("search", "a.fil", "b.fil", *SEARCH, "-o", "found/", "--resume", cwd=tmp_path)
    assert "complete" in again.stdout + again.stderr
