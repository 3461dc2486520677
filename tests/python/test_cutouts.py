"""Parts of recordings, stamps, and the arrays around a candidate."""

import json

import h5py
import numpy as np
import pytest
import sift_scenes as scenes

SCENE = """
start_time = 2026-01-01T00:00:00Z
samples = 262144
beams = 2
[[signal]]
kind = "tone"
offset_hz = 3000
drift_hz_s = 0.5
cn0_hz = 20
beams = [1]
"""


@pytest.fixture(scope="module")
def shop(program, tmp_path_factory):
    shop = scenes.Workshop(program, tmp_path_factory.mktemp("cutouts"), ["--max-drift", "1"])
    shop.simulate("sky", SCENE)
    shop.sift(shop.search("sky"), "--sefd", "1")
    return shop


def facts_of(shop, name):
    return json.loads(shop.run("info", name, "--json").stdout)


def test_a_part_keeps_a_tone_and_drops_what_would_alias(shop):
    rate_hz, tone_hz = 8192, 1003.7
    time_s = np.arange(1 << 16) / rate_hz
    samples = np.exp(2j * np.pi * tone_hz * time_s) + np.exp(2j * np.pi * 1300 * time_s)
    with h5py.File(shop.folder / "two.h5", "w") as file:
        file["samples"] = np.stack([0 * samples, samples])
        file.attrs.update(sample_rate_hz=rate_hz, center_frequency_hz=1e6, start_time="2026-01-01")
    part = ["--frequency", "1.0009:1.0011MHz", "--time", "2:6", "--beams", "1"]
    shop.run("convert", "two.h5", "part.h5", *part)
    facts = facts_of(shop, "part.h5")
    assert facts["sample_rate_hz"] == 256
    assert facts["start_time"].startswith("2026-01-01T00:00:02")
    with h5py.File(shop.folder / "part.h5") as file:
        kept = file["samples"][:].ravel()
    offset_hz = 1e6 + tone_hz - np.ravel(facts["center_frequency_hz"])[0]
    turns = 2 * tone_hz + offset_hz * np.arange(1024) / 256
    assert kept == pytest.approx(np.exp(2j * np.pi * turns), abs=2e-3)


def test_a_part_of_a_filterbank_is_its_pixels(shop):
    pytest.importorskip("hdf5plugin")
    shop.simulate(
        "power", "[filterbank]\nchannels_per_coarse = 4096\nresolution_hz = 1\nspectra = 2"
    )
    shop.run("convert", "power.h5", "few.h5", "--time", "4:10", "--frequency", "1420:1420.0001MHz")
    with h5py.File(shop.folder / "power.h5") as whole, h5py.File(shop.folder / "few.h5") as few:
        assert np.array_equal(few["data"][:], whole["data"][2:5, :, 1948:2049])
        assert few["data"].attrs["fch1"] == pytest.approx(1420.0001, abs=1e-9)


def test_a_part_outside_the_recording_is_refused(run, shop):
    done = run("convert", "sky.h5", "none.h5", "--time", "1h:2h", status=2, cwd=shop.folder)
    assert "holds nothing" in done.stderr
    assert not (shop.folder / "none.h5").exists()


def test_a_stamp_searched_again_gives_its_candidate(shop):
    shop.run("stamps", "candidates.h5", "-o", "stamps", "--top", "1")
    stamp = shop.folder / "stamps/candidate_0001.h5"
    assert stamp.stat().st_size < (shop.folder / "sky.h5").stat().st_size / 4
    with h5py.File(shop.folder / "candidates.h5") as file:
        first = file["candidates"][0]
    elsewhere = scenes.Workshop(shop.program, stamp.parent, shop.search_options)
    again = elsewhere.sift(elsewhere.search(stamp.stem), "--sefd", "1")[0]
    assert again["beam"] == first["beam"] == 1
    assert again["start_frequency_hz"] == pytest.approx(first["start_frequency_hz"], abs=1)
    assert again["flux_w_m2"] / first["flux_w_m2"] == pytest.approx(1, rel=0.1)


def test_python_gives_the_arrays_around_a_candidate(shop):
    multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
    from matplotlib.figure import Figure

    candidates = multibeam.read_detections(shop.folder / "candidates.h5")
    near = multibeam.voltages(candidates, 0)
    time_s = near.start_s + np.arange(near.samples.shape[2]) / near.sample_rate_hz
    start_hz = scenes.CENTER_HZ + 3000 - near.center_frequency_hz
    along = near.samples[:, 0] @ np.exp(-2j * np.pi * (start_hz + 0.25 * time_s) * time_s)
    assert abs(along[1]) > 8 * abs(along[0])

    picture = multibeam.waterfall(candidates, 0)
    ridge_hz = picture.frequency_hz[picture.power.argmax(axis=1)] - scenes.CENTER_HZ
    assert np.median(np.abs(ridge_hz - 3000 - 0.5 * picture.time_s)) < 1
    assert picture.plot(Figure().subplots()).get_ylabel() == "time (s)"
    multibeam.stamps(candidates, shop.folder / "more", top=1)
    assert [path.name for path in (shop.folder / "more").iterdir()] == ["candidate_0001.h5"]


def test_what_is_cut_from_a_retuned_recording_holds_its_signal(shop, tmp_path):
    multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
    rate_hz, start_hz, drift_hz_s, cn0_hz = 8192, 1000.3, 0.4, 30
    time_s = np.arange(64 * rate_hz) / rate_hz
    tuning_hz = 10 * np.floor(time_s / 2) - 150
    turns = (start_hz + drift_hz_s * time_s / 2) * time_s - np.cumsum(tuning_hz) / rate_hz
    noise = np.random.default_rng(4).normal(size=(time_s.size, 2, 2)) @ [1, 1j] / np.sqrt(2)
    beams = noise + np.sqrt(cn0_hz / rate_hz) * np.exp(2j * np.pi * turns)[:, None]
    beams.astype("c8").tofile(tmp_path / "a.sigmf-data")
    captures = [
        {"core:sample_start": first, "core:frequency": 7e6 + tuning_hz[first]}
        for first in range(0, time_s.size, 2 * rate_hz)
    ]
    facts = {"core:datatype": "cf32_le", "core:sample_rate": rate_hz, "core:num_channels": 2}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": facts, "captures": captures}))
    here = scenes.Workshop(shop.program, tmp_path)
    here.run("search", "a.sigmf-meta", "-o", "found.h5", "--max-drift", "1", "--beams", "0")

    # Only the second look reads the other beam.
    assert here.sift("found.h5")[0]["beams"] == 2

    def track_hz(at_s):
        return 7e6 + start_hz + drift_hz_s * at_s

    picture = multibeam.waterfall(multibeam.read_detections(tmp_path / "candidates.h5"), 0)
    ridge_hz = picture.frequency_hz[picture.power.argmax(axis=1)]
    assert np.median(np.abs(ridge_hz - track_hz(picture.time_s))) < 1

    here.run("stamps", "candidates.h5", "-o", "stamps", "--top", "1")
    stamp = facts_of(here, "stamps/candidate_0001.h5")
    with h5py.File(tmp_path / "stamps/candidate_0001.h5") as file:
        kept, first_s = file["samples"][0].ravel(), file.attrs["stamp_start_s"]
    at_s = first_s + np.arange(kept.size) / stamp["sample_rate_hz"]
    turns = (track_hz(at_s / 2) - np.ravel(stamp["center_frequency_hz"])[0]) * at_s
    assert at_s[-1] - at_s[0] > 60
    assert abs(np.mean(kept * np.exp(-2j * np.pi * turns))) ** 2 == pytest.approx(
        cn0_hz / rate_hz, rel=0.1
    )
