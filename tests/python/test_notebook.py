"""The module beside astropy, pandas, setigen, blimpy and matplotlib."""

import pickle
import warnings

import astropy.units as u
import blimpy
import matplotlib
import numpy as np
import pandas as pd
import pytest
import setigen

multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
matplotlib.use("Agg")

CHANNEL_HZ, ROW_S, SCAN_S, START_HZ, DRIFT_HZ_S = 2.79, 18.25, 318, 1419.994e6, 0.4
NAME = "<b>$x$ é"


def frame_of(scan, ascending=False):
    first_hz = 1419.988e6 if ascending else 1420e6
    frame = setigen.Frame(
        fchans=4096,
        tchans=16,
        df=CHANNEL_HZ,
        dt=ROW_S,
        fch1=first_hz,
        ascending=ascending,
        seed=scan,
        mjd=60000 + scan * SCAN_S / 86400,
        source_name="elsewhere" if scan % 2 else NAME,
    )
    frame.add_noise(x_mean=10, noise_type="chi2")
    if scan % 2 == 0:
        start_hz = START_HZ + DRIFT_HZ_S * SCAN_S * scan
        path = setigen.constant_path(start_hz, DRIFT_HZ_S)
        frame.add_signal(path, 8, setigen.gaussian_f_profile(4), doppler_smearing=True)
    return frame


def assert_is_the_tone(row, later_s=0):
    assert row["drift_hz_s"] == pytest.approx(DRIFT_HZ_S, abs=0.015)
    assert row["start_frequency_hz"] == pytest.approx(START_HZ + DRIFT_HZ_S * later_s, abs=2)
    assert (row["mjd"] - 60000) * 86400 == pytest.approx(later_s + row["time_s"], abs=0.01)


def slope_hz_s(picture):
    peaks_hz = picture.frequency_hz[np.nanargmax(picture.power, axis=1)]
    return np.polyfit(picture.time_s, peaks_hz - peaks_hz[0], 1)[0]


@pytest.fixture(scope="module")
def candidates():
    frames = setigen.Cadence([frame_of(scan) for scan in range(6)])
    return multibeam.sift(multibeam.search(frames, max_drift_hz_s=1, cadence=True))


@pytest.fixture
def stored(tmp_path):
    frame = frame_of(0)
    frame.source_name = "a star"
    frame.save_fil(str(tmp_path / "scan.fil"))
    return tmp_path / "scan.fil"


@pytest.mark.parametrize("ascending", [False, True])
def test_a_frame_gives_its_own_axes(ascending):
    assert_is_the_tone(multibeam.search(frame_of(0, ascending), max_drift_hz_s=1)[0])


def test_a_waterfall_gives_the_axes_of_the_part_that_it_loaded(stored):
    assert_is_the_tone(multibeam.search(blimpy.Waterfall(str(stored)), max_drift_hz_s=1)[0])
    part = blimpy.Waterfall(str(stored), f_start=1419.992, f_stop=1419.997, t_start=4)
    assert_is_the_tone(multibeam.search(part, max_drift_hz_s=1)[0], 4 * ROW_S)
    with pytest.raises(multibeam.InputError, match="search its file"):
        multibeam.search(blimpy.Waterfall(str(stored), load_data=False))


def test_a_filterbank_opens_and_reads_as_blimpy_does(stored):
    theirs = blimpy.Waterfall(str(stored))
    with multibeam.open(stored) as ours:
        assert (ours.shape, ours.source_name) == ((16, 4096), "a star")
        np.testing.assert_array_equal(ours.read().power, theirs.data[:, 0])
        np.testing.assert_allclose(ours.read().frequency_hz, 1e6 * theirs.get_freqs(), rtol=1e-13)
        part = ours.read(frequency_hz=(1419.9939, 1419.9942) * u.MHz, time_s=(1 * u.min, 1e9))
        assert part.power.shape == (13, 108)
        assert slope_hz_s(part) == pytest.approx(DRIFT_HZ_S, abs=0.03)
        assert_is_the_tone(multibeam.search(ours, max_drift_hz_s=1)[0])
        with pytest.raises(multibeam.InputError, match="frequency_hz holds none"):
            ours.read(frequency_hz=(1419, 1420))


def test_quantities_are_taken_in_the_unit_of_their_keyword():
    frame = frame_of(0)
    found = multibeam.search(
        frame.data * u.Jy,
        first_channel_hz=(frame.fs[0] * u.Hz).to(u.GHz),
        resolution_hz=CHANNEL_HZ * u.Hz,
        integration_s=(ROW_S * u.s).to(u.min),
        max_drift_hz_s=60 * u.Hz / u.min,
        start_time="MJD 60000",
    )
    assert_is_the_tone(found[0])
    masked = multibeam.sift(found, mask=[(1419.99 * u.MHz, 1.42 * u.GHz)], sefd_jy=1e4 * u.mJy)
    assert masked["flags"][0] == "masked"
    assert masked["flux_w_m2"][0] == pytest.approx(
        multibeam.sift(found, sefd_jy=10)["flux_w_m2"][0]
    )
    with pytest.raises(multibeam.InputError, match="max_drift_hz_s is in Hz / s, not in m"):
        multibeam.search(frame, max_drift_hz_s=4 * u.m)


def test_frames_make_a_cadence_with_pictures_a_report_and_stamps(candidates, tmp_path):
    best = candidates[0]
    assert (best["flags"], best["on_scans"], best["source_name"]) == ("", 3, NAME)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert slope_hz_s(multibeam.waterfall(candidates)) == pytest.approx(DRIFT_HZ_S, abs=0.03)
        multibeam.report(candidates, tmp_path / "report.html")
        multibeam.stamps(candidates, tmp_path, top=1)
    assert '"as_recorded":{' in (tmp_path / "report.html").read_text()
    again = multibeam.search(tmp_path / "candidate_0001.h5", max_drift_hz_s=1)
    assert again["drift_hz_s"][0] == pytest.approx(DRIFT_HZ_S, abs=0.015)


def test_a_cadence_plots_in_one_call(candidates, tmp_path):
    figure = multibeam.plot_cadence(candidates)
    figure.savefig(tmp_path / "cadence.png")
    panels = figure.axes[:6]
    assert [axes.texts[0].get_text() for axes in panels] == [f"ON · {NAME}", "OFF · elsewhere"] * 3
    peaks = [axes.collections[0].get_array().max() for axes in panels]
    assert min(peaks[::2]) > max(peaks[1::2])


def test_samples_in_memory_have_pictures_until_they_change():
    time_s = np.arange(1 << 17) / 8192
    samples = np.random.default_rng(1).normal(size=(time_s.size, 2)) @ [1, 1j]
    samples += 0.2 * np.exp(2j * np.pi * time_s * (1000 + 0.75 * time_s))
    facts = {"sample_rate_hz": 8192, "center_frequency_hz": 1e9}
    found = multibeam.sift(multibeam.search(samples, **facts, max_drift_hz_s=2))
    assert slope_hz_s(multibeam.waterfall(found)) == pytest.approx(1.5, abs=0.15)
    assert multibeam.voltages(found).center_frequency_hz == pytest.approx(1e9 + 1012, abs=50)
    assert len(pickle.dumps(found)) < samples.nbytes / 10
    samples[777] = 0
    with pytest.raises(multibeam.InputError, match="is gone or has changed"):
        multibeam.waterfall(found)


def test_a_table_shows_as_a_table(candidates):
    headings, first, *_ = repr(candidates).splitlines()
    assert headings.split()[:3] == ["rank", "id", "source_name"] and NAME in first
    assert "&lt;b&gt;$x$ é" in candidates._repr_html_() and "<b>" not in candidates._repr_html_()
    long = str(candidates[[0] * 50][["rank", "snr"]]).splitlines()
    assert (long[0].split(), len(long), long[-1]) == (["rank", "snr"], 23, "[50 rows]")
    assert repr(candidates[:0]).splitlines()[1].startswith("[0 rows")


def test_a_table_goes_to_pandas_and_astropy_and_back(candidates, tmp_path):
    frame = candidates.to_pandas().query("on_scans == 3").assign(mine=1)
    table = candidates.to_astropy()
    assert table["drift_hz_s"].unit == u.Hz / u.s and table["snr"].unit is None
    table["duration_s"] = table["duration_s"].to(u.ms)
    table[table["on_scans"] == 3].write(tmp_path / "table.ecsv")
    expected = pd.DataFrame(candidates[candidates["on_scans"] == 3])
    for back in (
        multibeam.Table.from_pandas(frame),
        multibeam.Table.from_astropy(type(table).read(tmp_path / "table.ecsv")),
    ):
        pd.testing.assert_frame_equal(pd.DataFrame(back), expected, rtol=1e-15)
        assert back.run == candidates.run and multibeam.waterfall(back).power.size > 0
        back.save(tmp_path / "back.h5", overwrite=True)
    for lost, cause in [(pd.DataFrame(candidates), "record"), (frame.drop(columns="snr"), "snr")]:
        with pytest.raises(multibeam.InputError, match=cause):
            multibeam.Table.from_pandas(lost)
