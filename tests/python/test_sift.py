"""`sift` from the command line, on small versions of the scenes in sift_scenes.py."""

import csv

import h5py
import numpy as np
import pytest
import sift_scenes as scenes

TONES = """
start_time = 2026-01-01T00:00:00Z
samples = 524288
[[signal]]
kind = "tone"
offset_hz = 1000
drift_hz_s = 0.2
cn0_hz = 8
[[signal]]
kind = "tone"
offset_hz = -2000
drift_hz_s = -0.3
cn0_hz = 5
"""
FAST = ["--max-drift", "0.5", "--set", "carrier_thresh=25", "--set", "block_s=27"]


@pytest.fixture
def shop(program, tmp_path):
    return scenes.Workshop(program, tmp_path)


@pytest.fixture(scope="module")
def tones(program, tmp_path_factory):
    shop = scenes.Workshop(program, tmp_path_factory.mktemp("tones"))
    shop.simulate("tones", TONES)
    return shop.folder / shop.search("tones", *FAST)


def test_sky_tones_lead_among_interferers_in_every_beam(shop):
    shop.search_options = ["--max-drift", "5"]
    result = scenes.measure_beams(shop, seed=31, beams=3, interferers=12)
    assert result["sky tones in the top 5"] == 5
    assert result["interferers flagged"] == 12


def test_a_line_that_is_traced_in_one_beam_alone_is_known_by_its_tangents_in_the_others(shop):
    assert scenes.measure_beams(shop, seed=1213)["sky tones in the top 5"] == 5


def test_sky_tones_lead_among_interferers_in_every_scan(shop):
    shop.search_options = ["--max-drift", "2"]
    result = scenes.measure_scans(shop, seed=32, scans=3, interferers=12)
    assert result["sky tones in the top 5"] == 5
    assert result["interferers flagged"] == 12


def test_a_moment_that_a_wandering_lines_path_missed_makes_no_third_line(shop):
    swings = [(2.146, 126.3, 6.43), (2.146, 119.3, 1.32), (2.146, 179.7, 6.59)]
    lines = [
        scenes.Tone(-3310.87, 10800, swings=swings, beam=0),
        scenes.Tone(-2960.9, 8200, beam=0),
    ]
    scenes.write_scan(shop.folder / "lines.h5", np.random.default_rng(41), lines)
    candidates = shop.sift(shop.search("lines", "--max-drift", "0"))
    offsets_hz = candidates["frequency_hz"][candidates["false_alarms"] < 0.01] - scenes.CENTER_HZ
    assert sorted(offsets_hz) == pytest.approx([-3310, -2961], abs=2)


def test_sky_signals_of_every_kind_stay_clean(shop):
    result = scenes.measure_kinds(shop, seed=33, beams=3)
    for kind in scenes.KINDS:
        assert result[f"{kind} clean"] == result[f"{kind} found"] > 0, kind


def test_false_alarms_count_what_noise_gives(shop):
    shop.simulate("noise", "seed = 34\nbeam_width_deg = 0.05\nslew_deg_s = 0.004\nbeams = 2")
    lowered = ["spike_thresh=13", "carrier_thresh=9", "autocorr_thresh=8", "pulse_thresh=13"]
    lowered += ["triplet_thresh=6.3", "gauss_null_chi_sq_thresh=1.7", "gauss_peak_power_thresh=2"]
    options = [word for setting in lowered for word in ("--set", setting)]
    candidates = shop.sift(shop.search("noise", *scenes.EVERY_KIND, *options))
    for limit in (10, 100):
        assert limit / 3 < np.sum(candidates["false_alarms"] < limit) < limit * 3
    assert set(candidates["kind"][candidates["false_alarms"] < 200]) == {
        kind.encode() for kind in scenes.KINDS
    }


@pytest.mark.parametrize(
    ("name", "line_hz", "within_hz"),
    [
        ("sah_fast/workunit1.sah", 1_466_674_302.6, 8),
        ("wav_kiwi_dcf77/20171127T104156Z_77500_HB9RYZ_iq.wav", 77_500, 1),
        ("drf_grape", 14_670_000.3, 1),
    ],
)
def test_a_real_strong_line_is_one_of_few_candidates(shop, data_dir, name, line_hz, within_hz):
    shop.run("search", data_dir / "recordings" / name, "--preset", "quick", "-o", "found.h5")
    candidates = shop.sift("found.h5")
    assert np.sum(candidates["false_alarms"] < 0.01) < 100
    near = candidates[np.abs(candidates["frequency_hz"] - line_hz) < within_hz]
    line = near[np.argmax(near["significance"])]
    assert line["rank"] == 1 or line["flags"] != b""


def test_every_format_holds_the_same_ranking(run, tones, tmp_path):
    (tmp_path / "mask.csv").write_text("low_mhz;high_mhz\n1420,0009;1420,0011\n")
    for name in ("c.h5", "c.csv", "c.dat"):
        run("sift", tones, "--mask", tmp_path / "mask.csv", "-o", tmp_path / name)
    with h5py.File(tmp_path / "c.h5") as file:
        table = file["candidates"][:]
    assert table["rank"].tolist() == [1, 2]
    assert table["flags"].tolist() == [b"", b"masked"]
    assert table["drift_hz_s"] == pytest.approx([-0.3, 0.2], abs=0.03)
    assert table["duration_s"] == pytest.approx(524288 / scenes.RATE_HZ, rel=1e-3)
    with open(tmp_path / "c.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["false_alarms"]) for row in rows] == table["false_alarms"].tolist()
    assert [row["flags"] for row in rows] == ["", "masked"]
    start_mhz = np.loadtxt(tmp_path / "c.dat")[:, 3]
    assert start_mhz * 1e6 == pytest.approx(table["start_frequency_hz"], abs=0.01)


def test_shards_sift_as_the_whole_run_does(run, tones, shop):
    whole = shop.sift(tones)
    parts = [f"part{index}.h5" for index in range(2)]
    for index, part in enumerate(parts):
        shop.run("search", tones.with_name("tones.h5"), *FAST, "--shard", f"{index}/2", "-o", part)
    assert shop.sift(*reversed(parts)).tobytes() == whole.tobytes()
    assert "1/2" in run("sift", parts[0], "-o", "half.h5", cwd=shop.folder).stderr


def test_nothing_in_gives_nothing_out(shop):
    shop.simulate("quiet", "samples = 65536")
    assert len(shop.sift(shop.search("quiet", *FAST[:4]))) == 0
    for name in ("none.csv", "none.dat"):
        assert "Candidates: 0" in shop.run("sift", "quiet.found.h5", "-o", name).stdout


def test_bad_requests_are_refused_with_nothing_written(run, tones, tmp_path):
    ranked, out = tmp_path / "ranked.h5", tmp_path / "out.h5"
    run("sift", tones, "-o", ranked)
    before = ranked.read_bytes()
    unitless = tones.with_name("unitless.csv")
    unitless.write_text("low,high\n1420.0009,1420.0011\n")
    for arguments, cause in [
        ([tones, "-o", ranked], "--force"),
        ([tones, "-o", tones, "--force"], tones.name),
        ([ranked, "-o", out], "candidates already"),
        ([tones, "--off", tones, "-o", out], "both an ON and an OFF"),
        ([tones, "--mask", tmp_path / "absent.csv", "-o", out], "absent.csv"),
        ([tones, "--mask", unitless, "-o", out], "name the unit"),
        ([tones.with_name("tones.h5"), "-o", out], "tones.h5"),
        ([tones, "-o", tmp_path / "out.sah"], ".h5, .csv, .dat or .hits"),
    ]:
        error = run("sift", *arguments, status=2).stderr
        assert cause in error and error.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["ranked.h5"]
    assert ranked.read_bytes() == before


def test_a_flux_is_the_same_with_and_without_merging(program, tmp_path):
    shop = scenes.Workshop(program, tmp_path, ["--max-drift", "1"])
    random = np.random.default_rng(5)
    offsets_hz = np.linspace(-4200, 4200, 18) + random.uniform(-60, 60, 18)
    shop.simulate(
        "sky",
        "".join(
            f"[[signal]]\nkind = 'tone'\noffset_hz = {offset_hz}\ncn0_hz = {cn0_hz}\n"
            f"drift_hz_s = {random.uniform(-0.9, 0.9)}\n"
            for offset_hz, cn0_hz in zip(offsets_hz, [1, 2.5, 8, 30, 200, 5000] * 3, strict=True)
        ),
    )

    def fluxes(merge):
        table = shop.sift(shop.search("sky", "--set", f"merge={merge}"), "--sefd", "1")
        apart_hz = table["start_frequency_hz"] - scenes.CENTER_HZ - offsets_hz[:, None]
        return [table["flux_w_m2"][near][0] for near in np.abs(apart_hz) < 3]

    assert fluxes("false") == pytest.approx(fluxes("true"), rel=0.05, abs=0)
