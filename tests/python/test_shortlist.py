"""What `sift` makes of cadences, nights and telescopes, and of the recordings themselves."""

import re
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import signal

RATE_HZ = 1220.703125  # an eighth of the usual band, with the usual bins and block
SAMPLES = 1 << 17
CENTER_HZ = 1420e6
SETTINGS = ["--max-drift", "1", "--device", "cpu", "--threads", "1"]


def tone(offset_hz, drift_hz_s, cn0_hz, curvature_hz_s2=0):
    def samples(time_s):
        turns = time_s * (offset_hz + time_s * (drift_hz_s / 2 + time_s * curvature_hz_s2 / 6))
        return np.sqrt(cn0_hz / RATE_HZ) * np.exp(2j * np.pi * turns)

    return samples


def noise(random, count=SAMPLES):
    return random.normal(size=(count, 2)) @ [1, 1j] / np.sqrt(2)


def scan_samples(random, tones, start_s=0):
    return noise(random) + sum(each(start_s + np.arange(SAMPLES) / RATE_HZ) for each in tones)


@pytest.fixture
def observe(run, tmp_path):
    """Writes a recording and searches it."""

    def observe(name, samples, start_s=0, options=(), **facts):
        facts = {"center_frequency_hz": CENTER_HZ, "sample_rate_hz": RATE_HZ} | facts
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["samples"] = np.asarray(samples, np.complex64)
            file.attrs.update(facts, start_time=f"MJD {60000 + start_s / 86400:.11f}")
        found = tmp_path / f"{name}.csv"
        run("search", tmp_path / f"{name}.h5", "-o", found, *SETTINGS, *options)
        return found

    return observe


@pytest.fixture
def sift(run, tmp_path):
    """The candidates that noise would not give, and what the command said."""

    def sift(*arguments):
        done = run("sift", *arguments, "-o", tmp_path / "candidates.csv", "--force")
        table = pd.read_csv(tmp_path / "candidates.csv", dtype={"flags": object})
        table = table.fillna({"flags": ""})
        return table[table.significance > 3], done.stdout + done.stderr

    return sift


def cadence(observe, seed, tones_of_scan, options=()):
    random = np.random.default_rng(seed)
    return [
        observe(
            f"scan{scan}",
            scan_samples(random, tones_of_scan(scan), 200 * scan),
            200 * scan,
            options,
            source_name="elsewhere" if scan % 2 else "Tau Ceti",
        )
        for scan in range(6)
    ]


def test_a_cadence_joins_a_curved_tone_and_ranks_it_over_a_stronger_lone_one(run, observe, sift):
    sky, lone = tone(100, 0.2, 4, 6e-5), tone(-400, 0.5, 15)
    scans = cadence(observe, 1, lambda scan: {0: [sky], 2: [sky, lone], 4: [sky]}.get(scan, []))
    found, _ = sift(*reversed(scans), "--cadence")
    assert found.on_scans.tolist() == [3, 1] and found["flags"].tolist() == ["", ""]
    assert found.curvature_hz_s2.iloc[0] == pytest.approx(6e-5, rel=0.1)
    assert found.duration_s.iloc[0] == pytest.approx(800 + SAMPLES / RATE_HZ)

    assert sift(*scans, "--cadence", "--on", "ELSEWHERE")[0].empty
    for arguments, cause in [
        ([*scans, "--on", "Vega"], "Tau Ceti"),
        ([*scans[::2], "--cadence"], "--off"),
        ([scans[0], "--cadence", "--off", scans[1]], "leave out --off"),
        ([scans[0], "--distance", "3"], "--sefd"),
        ([scans[0], "--site", "Atlantis"], "GBT"),
    ]:
        assert cause in run("sift", *arguments, "-o", scans[0].parent / "x.csv", status=2).stderr


def test_a_second_look_finds_what_was_too_faint_to_detect(observe, sift, tmp_path):
    def tones(scan):
        sky = [] if scan % 2 else [tone(100, 0.2, 1.1 if scan == 2 else 3)]
        return [*sky, tone(-100, -0.3, 0.45 if scan % 2 else 3)]

    scans = cadence(observe, 2, tones, ["--snr", "16", "--set", "follow_ups=0"])
    found, _ = sift(*scans, "--cadence")
    assert found["flags"].tolist() == ["", "off_source"] and found.on_scans.iloc[0] == 3

    (tmp_path / "moved").mkdir()
    for scan in scans:
        shutil.move(scan.with_suffix(".h5"), tmp_path / "moved")
    alone, said = sift(*scans, "--cadence")
    assert alone["flags"].tolist() == ["", ""] and "no second look" in said
    assert sift(*scans, "--cadence", "--recordings", tmp_path / "moved")[0].equals(found)


def test_interference_is_followed_into_an_off_scan_round_a_bend(observe, sift, tmp_path):
    sky, local = tone(200, 0.2, 5), tone(-200, -0.4, 8, 5e-4)
    scans = cadence(observe, 3, lambda scan: [local] if scan % 2 else [sky, local])[:3]
    for recording in tmp_path.glob("*.h5"):
        recording.unlink()
    assert sift(*scans, "--cadence")[0]["flags"].tolist() == ["", "off_source"]


def test_an_off_scan_in_another_band_is_warned_of(observe, sift):
    random = np.random.default_rng(4)
    on, off = observe("on", noise(random)), observe("off", noise(random), center_frequency_hz=1e9)
    assert "no OFF scan covers 100% of its band" in sift(on, "--off", off)[1]


def test_a_tone_gives_its_flux_power_snr_and_curvature(observe, sift):
    strengths_hz = np.array([4, 10, 300])
    tones = [tone(300 * i - 330, 0.13 + 0.2 * i, each, 3e-4) for i, each in enumerate(strengths_hz)]
    found, said = sift(
        observe("tones", scan_samples(np.random.default_rng(5), tones)),
        *["--sefd", "10", "--distance", "3.65"],
    )
    found = found.sort_values("frequency_hz")
    assert (found.flux_w_m2 / 1e-25).tolist() == pytest.approx(strengths_hz, rel=0.15)
    assert (found.eirp_w / found.flux_w_m2).tolist() == pytest.approx([1.594e35] * 3, rel=1e-3)
    assert found.curvature_hz_s2.tolist() == pytest.approx([3e-4] * 3, abs=1e-4)
    assert found.snr.iloc[0] == pytest.approx((found.power.iloc[0] - 1) * 8)
    assert re.search(r"Limit: .* W/m².* W \(at 3.65 pc\)", said)


def astropy_factor(mjd, ra_deg, dec_deg, site):
    """A barycentric frequency over the one at the telescope."""
    from astropy import constants, coordinates, time, units, utils

    place = coordinates.EarthLocation.from_geodetic(site[1], site[0], site[2])
    target = coordinates.SkyCoord(ra_deg * units.deg, dec_deg * units.deg)
    with utils.iers.conf.set_temp("auto_download", False):
        when = time.Time(mjd, format="mjd")
        return 1 / (
            1
            + (
                target.radial_velocity_correction(obstime=when, location=place) / constants.c
            ).si.value
        )


def test_barycentric_frequencies_agree_with_astropy(observe, sift):
    random = np.random.default_rng(6)
    found = observe("tone", scan_samples(random, [tone(100, 0.2, 5)]))
    row = pd.read_csv(found).query("kind == 'carrier'").iloc[[0] * 10].reset_index(drop=True)
    errors_m_s = []
    for _ in range(10):
        site = (random.uniform(-70, 70), random.uniform(-180, 180), random.uniform(0, 5000))
        row["frequency_hz"] = CENTER_HZ + 60 * row.index**1.25 - 455
        row["mjd"] = random.uniform(52000, 60500, 10)
        row["ra_deg"], row["dec_deg"] = random.uniform(0, 360, 10), random.uniform(-90, 90, 10)
        row.to_csv(found, index=False)
        table, _ = sift(found, "--site={},{},{}".format(*site))
        place = (table.ra_deg.to_numpy(), table.dec_deg.to_numpy(), site)
        factor, later = (astropy_factor(table.mjd.to_numpy() + s / 86400, *place) for s in (0, 1))
        errors_m_s += list(3e8 * (table.barycentric_frequency_hz / table.frequency_hz - factor))
        drift_hz_s = table.drift_hz_s * factor + table.frequency_hz * (later - factor)
        assert table.barycentric_drift_hz_s.tolist() == pytest.approx(drift_hz_s.tolist(), abs=1e-3)
    print(f"the worst of {len(errors_m_s)}: {np.max(np.abs(errors_m_s)):.3f} m/s")
    assert len(errors_m_s) == 100 and np.max(np.abs(errors_m_s)) < 0.05


def test_a_transmitter_that_is_steady_at_the_barycentre_is_one_over_months(observe, sift):
    random = np.random.default_rng(7)
    nights = []
    for day in (0, 70.3, 161.7):
        mjd = 60000 + day + np.array([0, 100]) / 86400
        seen_hz = CENTER_HZ / astropy_factor(mjd, 26, -16, (38.4331, -79.8398, 824))
        center_hz = round(seen_hz[0], -2) - 200
        steady = tone(seen_hz[0] - center_hz, (seen_hz[1] - seen_hz[0]) / 100, 5)
        options = ["--site", "green bank", "--ra", "26", "--dec=-16"]
        samples = scan_samples(random, [steady])
        nights.append(observe(day, samples, day * 86400, options, center_frequency_hz=center_hz))
    (found,) = sift(*nights)[0].itertuples()
    assert found.barycentric_frequency_hz == pytest.approx(CENTER_HZ, abs=0.6)
    assert (found.on_scans, found.flags) == (3, "") and abs(found.barycentric_drift_hz_s) < 0.01


def test_a_frequency_that_returns_at_another_pointing_is_off_source(observe, sift):
    random = np.random.default_rng(8)
    nights = [
        observe(
            night,
            scan_samples(random, [tone(-300, 0.1, 9), tone(100 + 200 * night, 0.3, 5)]),
            86400 * night,
            ["--ra", str(50 * night + 10), "--dec", "20"],
        )
        for night in range(2)
    ]
    found, _ = sift(*nights)
    assert found["flags"].tolist() == ["", "", "off_source", "off_source"]
    assert (found.frequency_hz < CENTER_HZ).tolist() == [False, False, True, True]


def test_an_alias_is_flagged_but_a_shared_drift_is_not(observe, sift, tmp_path):
    random = np.random.default_rng(9)
    parallel = [tone(offset_hz, -0.7, 6) for offset_hz in (-450, -330, -170, -60)]
    channels = [
        scan_samples(random, [tone(500, 0.3, 20), *parallel]),
        scan_samples(random, [tone(500, 0.3, 5), tone(200, 0.5, 4)]),
    ]
    centers_hz = [CENTER_HZ, CENTER_HZ + RATE_HZ]
    found = observe("bank", [[channels]], center_frequency_hz=centers_hz)
    (tmp_path / "mask.csv").write_text(f"{CENTER_HZ - 600},{CENTER_HZ - 150}\n")
    table, _ = sift(found, "--mask", tmp_path / "mask.csv")
    flags = table.sort_values("frequency_hz")["flags"].tolist()
    assert flags == ["masked", "masked", "masked", "", "", "", "alias"]


def test_a_track_that_only_crosses_a_faster_line_is_flagged(observe, sift):
    samples = scan_samples(np.random.default_rng(13), [tone(-160, 3, 40), tone(200, 0.3, 4)])
    found = observe("fast", samples, options=["--kinds", "carrier"])
    rows = pd.read_csv(found).nlargest(1, "score").iloc[[0, 0]].reset_index(drop=True)
    rows.loc[1, ["frequency_hz", "power", "steadiness"]] = [CENTER_HZ, 3, 0.1]
    rows.to_csv(found, index=False)
    assert sift(found)[0]["flags"].tolist() == ["", "crossing"]


def test_antennas_that_share_a_pointing_are_not_beams(observe, sift):
    random = np.random.default_rng(10)
    antennas = [scan_samples(random, [tone(100, 0.2, 5)]) for _ in range(3)]
    (found,) = sift(observe("array", antennas, 0, ["--ra", "9", "--dec", "9"]))[0].itertuples()
    assert (found.beams, found.flags) == (3, "")


def test_two_tones_side_by_side_are_two_candidates(observe, sift):
    samples = scan_samples(np.random.default_rng(11), [tone(100, 0.4, 30), tone(116, 0.4, 30)])
    assert len(sift(observe("pair", samples))[0]) == 2


def with_clicks(random, samples):
    samples[random.integers(0, SAMPLES, 40)] += 80
    return samples


def with_bursts(random, samples):
    for start in random.integers(0, SAMPLES - 50, 20):
        samples[start : start + 50] += 100 * noise(random, 50)
    return samples


def with_gain_step(random, samples):
    samples[random.integers(SAMPLES // 4, 3 * SAMPLES // 4) :] *= 4
    return samples


def with_clicks_in_the_stop_band(random, samples):
    samples = signal.oaconvolve(samples, signal.firwin(127, 0.6, window=("kaiser", 6)), "same")
    samples[random.integers(0, SAMPLES, 10)] += 3
    return samples + 1e-3 * noise(random)


@pytest.mark.parametrize(
    "spoil", [with_clicks, with_bursts, with_gain_step, with_clicks_in_the_stop_band]
)
def test_events_across_the_band_neither_hide_a_tone_nor_pass_for_one(observe, sift, spoil):
    random = np.random.default_rng(12)
    samples = spoil(random, scan_samples(random, [tone(100, 0.2, 4)]))
    table, _ = sift(observe("spoilt", samples))
    assert "spike" not in table.kind.tolist()
    (found,) = table[abs(table.frequency_hz - CENTER_HZ) < 300].itertuples()  # the flat band
    assert found.start_frequency_hz == pytest.approx(CENTER_HZ + 100, abs=1)
    assert found.power > 4.5  # it is 6 or more in clean noise


def test_a_narrow_pulse_among_clicks_is_kept(observe, sift):
    random = np.random.default_rng(13)
    samples = with_clicks(random, noise(random))
    samples[60032:60096] += tone(300, 0, 4000)(np.arange(64) / RATE_HZ)
    (found,) = sift(observe("pulse", samples))[0].itertuples()
    assert (found.kind, found.flags) == ("spike", "")
    assert found.time_s == pytest.approx(60064 / RATE_HZ, abs=0.1)


def test_bursts_across_the_band_at_one_moment_are_broadband(observe, sift):
    random = np.random.default_rng(14)
    samples = noise(random)
    for start, offsets_hz in ((30208, range(-500, 600, 200)), (90112, [250])):
        for offset_hz in offsets_hz:
            samples[start : start + 512] += tone(offset_hz, 0, 200)(np.arange(512) / RATE_HZ)
    found, _ = sift(observe("bursts", samples))
    assert found["flags"].tolist() == [""] + ["broadband"] * 6


@pytest.mark.parametrize("seed", range(8))
def test_a_moment_of_a_tone_in_the_last_block_joins_the_rest(observe, sift, seed):
    time_s = np.arange(257_000) / (8 * RATE_HZ)
    samples = noise(np.random.default_rng(seed), time_s.size) + tone(2000, 0.3, 200)(time_s)
    samples[196_800:] = 0
    found = observe("cut", samples, options=["--max-drift", "10"], sample_rate_hz=8 * RATE_HZ)
    assert sift(found)[0].frequency_hz.tolist() == pytest.approx([CENTER_HZ + 2003], abs=2)
