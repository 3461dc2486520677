"""From an array's antennas and a recipe to candidates."""

import h5py
import numpy as np
import pytest
from array_scenes import ANTENNAS, BEAMS, CENTER_HZ, Array
from numpy.testing import assert_allclose
from sift_scenes import Workshop

RECIPE = ("--beam-recipe", "recipe.bfr5")


@pytest.fixture
def shop(program, tmp_path):
    return Workshop(program, tmp_path, ["--max-drift", "0.5", "--kinds", "carrier,spike"])


def near(rows, offset_hz):
    return rows[np.abs(rows["start_frequency_hz"] - CENTER_HZ - offset_hz) < 5]


def rows_of(path):
    with h5py.File(path) as file:
        return file["detections"][:]


@pytest.mark.parametrize("convention", ["seticore", "blade"])
def test_a_beam_gains_the_number_of_antennas_across_the_channel(shop, convention):
    array = Array(11, rate_hz=39062.5, samples=1 << 19)
    offsets_hz, cn0_hz = (300, 19000), 100
    array.add_from_sky(1, sum(array.tone(offset_hz, 0.2, cn0_hz) for offset_hz in offsets_hz))
    array.save(shop.folder, convention)
    shop.run("convert", "antennas.h5", "formed.h5", *RECIPE, "--beams", "1")
    with h5py.File(shop.folder / "formed.h5") as file:
        formed = file["samples"][:].ravel()
    with h5py.File(shop.folder / "exact.h5", "w") as file:
        file["samples"] = array.exact_beam(1)
        file.attrs.update(sample_rate_hz=array.rate_hz, center_frequency_hz=CENTER_HZ)
    exact = rows_of(shop.folder / shop.search("exact"))
    candidates = shop.sift(shop.search("antennas", *RECIPE))
    for offset_hz in offsets_hz:
        best = near(candidates, offset_hz)[0]
        assert (best["beam"], best["flags"]) == (1, b"")
        assert array.cn0_hz_in(formed, offset_hz, 0.2) == pytest.approx(ANTENNAS * cn0_hz, rel=0.05)
        assert best["power"] == pytest.approx(near(exact, offset_hz)["power"].max(), rel=0.05)
        assert best["coherent_ratio"] == pytest.approx(ANTENNAS, rel=0.15)


def test_a_tone_too_faint_for_one_antenna_outranks_all_interference(shop):
    array = Array(13)
    array.add_from_sky(2, array.tone(1000, -0.3, 0.15))
    offsets_hz = np.linspace(-4000, 4000, 20)
    for index, offset_hz in enumerate(offsets_hz):
        alone = index % 2 == 0
        cn0_hz = array.random.uniform(3, 30) * (30 if alone else 1)
        wave = array.tone(offset_hz, array.random.uniform(0.1, 0.4), cn0_hz)
        array.add_interferer(wave, [index // 2] if alone else range(ANTENNAS))
    array.save(shop.folder)
    candidates = shop.sift(shop.search("antennas", *RECIPE))
    assert [(top["beam"], top["flags"]) for top in near(candidates[:1], 1000)] == [(2, b"")]
    for offset_hz in offsets_hz:
        flags = near(candidates, offset_hz)["flags"]
        assert flags.size > 0 and all(flags), offset_hz
    assert near(rows_of(shop.folder / shop.search("antennas", "--beams", "0-3")), 1000).size == 0


def test_sky_tones_stay_clean(shop):
    array = Array(14, samples=1 << 19)
    offsets_hz = np.linspace(-4400, 4400, 100) + array.random.uniform(-20, 20, 100)
    drifts = array.random.choice([-1, 1], 100) * array.random.uniform(0.1, 0.45, 100)
    tones = list(
        zip(offsets_hz, drifts, array.random.permutation(np.geomspace(0.3, 10, 100)), strict=True)
    )
    for beam in range(BEAMS):
        array.add_from_sky(beam, sum(array.tone(*tone) for tone in tones[beam::BEAMS]))
    array.save(shop.folder)
    candidates = shop.sift(shop.search("antennas", *RECIPE))
    clean = candidates[candidates["flags"] == b""]
    count = sum(i % BEAMS in near(clean, hz)["beam"] for i, hz in enumerate(offsets_hz))
    assert count >= 98


@pytest.fixture
def small(shop):
    array = Array(15, samples=1 << 18)
    array.add_from_sky(1, array.tone(-2000, 0.3, 1))
    array.save(shop.folder)
    return shop


def test_a_stamp_keeps_every_antenna_and_can_be_beamformed_again(small):
    first = small.sift(small.search("antennas", *RECIPE))[0]
    small.run("stamps", "candidates.h5", "-o", ".", "--top", "1")
    with h5py.File(small.folder / "candidate_0001.h5") as file:
        assert len(file["samples"]) == ANTENNAS
    again = small.sift(small.search("candidate_0001", *RECIPE))[0]
    assert again["beam"] == first["beam"] == 1
    assert again["frequency_hz"] == pytest.approx(first["frequency_hz"], abs=1)
    assert again["power"] == pytest.approx(first["power"], rel=0.1)


def test_rows_do_not_depend_on_how_many_beams_are_formed_at_once(small):
    whole = rows_of(small.folder / small.search("antennas", *RECIPE))
    one = rows_of(small.folder / small.search("antennas", *RECIPE, "--beams", "1"))
    assert_allclose(one["power"], whole[whole["beam"] == 1]["power"], rtol=1e-4)
    assert one.size > 0


def test_a_dead_antenna_is_left_out(small):
    with h5py.File(small.folder / "antennas.h5", "r+") as file:
        file["samples"][3] = np.nan
    with h5py.File(small.folder / "recipe.bfr5", "r+") as file:
        file["calinfo/cal_all"][0, 0, 3] = 0
    best = small.sift(small.search("antennas", *RECIPE))[0]
    assert (best["beam"], best["flags"]) == (1, b"")
    assert 8 < best["coherent_ratio"] <= ANTENNAS - 1


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("calinfo/cal_all", lambda x: x[..., 1:], "16 antennas, but a calibration for 15"),
        ("calinfo/cal_all", lambda x: x.repeat(2, 1), "for 2 polarisations"),
        ("calinfo/cal_all", lambda x: 0 * x, "zero for every antenna"),
        ("delayinfo/time_array", lambda x: x + 600, "its delays run from 600 s"),
        ("delayinfo/delays", lambda x: x * np.nan, "delay is not a number"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused_by_its_difference(
    run, tmp_path, name, change, words
):
    Array(1, samples=1 << 14).save(tmp_path)
    with h5py.File(tmp_path / "recipe.bfr5", "r+") as file:
        values = change(file[name][:])
        del file[name]
        file[name] = values
    done = run("search", "antennas.h5", *RECIPE, "-o", "out.h5", status=2, cwd=tmp_path)
    assert words in done.stderr


@pytest.mark.parametrize(
    ("convention", "weight"), [("seticore", -0.611818 - 0.156192j), ("blade", 0.603671 - 0.185202j)]
)
def test_the_weights_of_a_real_recipe(run, tmp_path, data_dir, convention, weight):
    samples = np.zeros((4, 2, 1, 8192), np.complex64)
    samples[1] = 1
    with h5py.File(tmp_path / "ones.h5", "w") as file:
        file["samples"] = samples
        file.attrs.update(sample_rate_hz=5e5, center_frequency_hz=1.46775e9)
        file.attrs["start_time"] = "1676627032.008192"  # the recipe starts in the middle
    recipe = data_dir / "recordings/bfr5/fixed_length_strings.bfr5"
    options = ("--beam-recipe", recipe, "--beam-convention", convention)
    run("convert", "ones.h5", "beams.h5", *options, cwd=tmp_path)
    with h5py.File(tmp_path / "beams.h5") as file:
        assert file["samples"][1, 0].ravel()[4096] == pytest.approx(weight, abs=2e-5)


def small_array(folder, instrument, delays_ns, times_s):
    """Two antennas that each hold ones, and a recipe for one beam."""
    with h5py.File(folder / "ones.h5", "w") as file:
        file["samples"] = np.ones((2, 4096), np.complex64)
        file.attrs.update(sample_rate_hz=1e4, center_frequency_hz=1e9, start_time="1700000000")
    with h5py.File(folder / "a.bfr5", "w") as file:
        file["delayinfo/delays"] = np.multiply.outer(delays_ns, [[0, 1]])
        file["delayinfo/time_array"] = times_s
        file["calinfo/cal_all"] = np.array([[[1, 1j]]])
        file["beaminfo/ras"] = file["beaminfo/decs"] = [1.0]
        file["obsinfo/instrument_name"] = instrument
    return "convert", "ones.h5", "beam.h5", "--beam-recipe", "a.bfr5"


def test_an_unknown_convention_must_be_given(run, tmp_path):
    command = small_array(tmp_path, "homemade", [0.0], [1.7e9])
    assert "--beam-convention" in run(*command, cwd=tmp_path, status=2).stderr
    run(*command, "--beam-convention", "blade", cwd=tmp_path)


def test_times_in_32_bits_serve_only_while_delays_stand_still(run, tmp_path):
    times_s = np.float32(1.7e9 + np.array([0, 0.2, 0.4]))
    moving = small_array(tmp_path, "blade", [0.25, 0.35, 0.45], times_s)
    assert "time_array" in run(*moving, cwd=tmp_path, status=2).stderr
    run(*small_array(tmp_path, "blade", [0.2499, 0.25, 0.2501], times_s), cwd=tmp_path)
    with h5py.File(tmp_path / "beam.h5") as file:
        assert file["samples"][2000] == pytest.approx(2, abs=1e-3)
