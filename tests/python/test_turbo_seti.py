"""A cadence of filterbanks, through our commands and through turboSETI's event tools."""

import contextlib
import json
import shutil

import numpy as np
import pandas as pd
import pytest

SCENE = """
seed = 5
source_name = "TauCeti"
center_frequency_hz = 1420e6
[[beam]]
ra_deg = 26.017
dec_deg = -15.937
[filterbank]
channels_per_coarse = 32768
[cadence]
[[signal]]
kind = "tone"
scans = "on"
offset_hz = 20000
drift_hz_s = -0.4
cn0_hz = 3
[[signal]]
kind = "tone"
offset_hz = -11000
drift_hz_s = 0.2
cn0_hz = 10
"""


@pytest.fixture(scope="module")
def scans(run, tmp_path_factory):
    """Six filterbanks, each with its .dat and its .csv beside it."""
    folder = tmp_path_factory.mktemp("cadence")
    (folder / "scene.toml").write_text(SCENE)
    run("simulate", "scene.toml", "-o", "scan.h5", cwd=folder)
    scans = sorted(folder.glob("scan_*.h5"))
    for scan in scans:
        run("search", scan, "--max-drift", "4", "-o", scan.with_suffix(".csv"))
        run("convert", scan.with_suffix(".csv"), scan.with_suffix(".dat"))
    return scans


def test_turbo_setis_pipelines_find_and_plot_the_event(scans, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.chdir(scans[0].parent)
    find = pytest.importorskip("turbo_seti.find_event.find_event_pipeline")
    plot = pytest.importorskip("turbo_seti.find_event.plot_event_pipeline")
    for suffix in (".h5", ".dat"):
        with open(f"{suffix[1:]}.lst", "w") as names:
            names.writelines(f"{scan.with_suffix(suffix)}\n" for scan in scans)
    with contextlib.redirect_stdout(None):
        events = find.find_event_pipeline("dat.lst", "h5.lst", filter_threshold=3, csv_name="e.csv")
        plot.plot_event_pipeline("e.csv", "h5.lst", filter_spec="3", plot_dir=f"{scans[0].parent}/")
    # It leaves out a later scan's hit that has the number of one that it has listed.
    assert events.status.tolist().count("on_table_1") == 1
    assert events.DriftRate.to_numpy() == pytest.approx(-0.4, abs=0.01)
    assert events.Freq.iloc[0] * 1e6 == pytest.approx(1420_020_000 - 0.4 * 9.13, abs=2.8)
    assert list(scans[0].parent.glob("*TAUCETI*.png"))


@pytest.mark.parametrize("suffix", [".csv", ".dat"])
def test_sift_and_report_take_the_cadence(run, scans, suffix, tmp_path):
    results = [scan.with_suffix(suffix) for scan in scans]
    run("sift", *results, "--cadence", "--site", "GBT", "-o", tmp_path / "c.csv")
    table = pd.read_csv(tmp_path / "c.csv", dtype={"flags": object}).fillna({"flags": ""})
    target, local = table.query("snr > 10").itertuples()
    assert (target.on_scans, target.flags, local.flags) == (3, "", "off_source")
    assert target.drift_hz_s == pytest.approx(-0.4, abs=0.003)
    assert 0 < abs(target.barycentric_frequency_hz / target.frequency_hz - 1) < 1e-4
    said = run("report", tmp_path / "c.csv", "-o", tmp_path / "r.html")
    assert "with pictures: 0" not in said.stdout and "warning" not in said.stderr


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: (text + "\n\n").encode("utf-16"),
    ],
)
def test_a_hit_table_is_read_without_its_filterbank(run, scans, resave, tmp_path):
    (tmp_path / "hits.dat").write_bytes(resave(scans[0].with_suffix(".dat").read_text()))
    run("convert", tmp_path / "hits.dat", tmp_path / "hits.csv")
    read, found = pd.read_csv(tmp_path / "hits.csv"), pd.read_csv(scans[0].with_suffix(".csv"))
    for column, within in dict(frequency_hz=0.01, snr=1e-5, mjd=1e-8, dec_deg=1e-5).items():
        assert read[column].tolist() == pytest.approx(found[column].tolist(), abs=within)


def test_validate_compares_two_searches_of_a_filterbank(run, scans, tmp_path):
    run("convert", scans[0], tmp_path / "copy.h5")
    run("search", tmp_path / "copy.h5", "--max-drift", "4", "-o", tmp_path / "again.h5")
    run("validate", tmp_path / "again.h5", scans[0].with_suffix(".csv"), "--strict")
    run("validate", tmp_path / "again.h5", scans[1].with_suffix(".csv"), "--strict", status=1)


def test_python_searches_an_array_of_power_as_it_does_the_file(scans):
    multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
    data = pytest.importorskip("blimpy").Waterfall(str(scans[0]))
    axes = dict(
        first_channel_hz=data.header["fch1"] * 1e6,
        resolution_hz=data.header["foff"] * 1e6,
        integration_s=data.header["tsamp"],
        channels_per_coarse=32768,
    )
    found = pd.read_csv(scans[0].with_suffix(".csv"))
    for power in (data.data, np.asfortranarray(data.data[:, 0], np.float64)):
        table = multibeam.search(power, **axes, max_drift_hz_s=4)
        assert table["frequency_hz"] == pytest.approx(found.frequency_hz.to_numpy(), abs=0.01)
        assert table["snr"] == pytest.approx(found.snr.to_numpy(), rel=1e-5)
    assert multibeam.sift(table, sefd_jy=10)["flux_w_m2"][0] == pytest.approx(1e-24, rel=0.1, abs=0)
    with pytest.raises(TypeError, match="integration_s"):
        multibeam.search(data.data, resolution_hz=1)


def test_tones_are_injected_into_a_filterbank_and_recovered(run, scans, tmp_path):
    background = shutil.copy(scans[1], tmp_path)
    options = ["--cn0", "0.1,4", "--drifts", "0.1,2", "--trials", "5", "--max-drift", "2", "--json"]
    said = run("bench", "recovery", "--recording", background, "--sefd", "10", *options)
    rows = pd.DataFrame(json.loads(said.stdout)["rows"])
    assert rows.recovered.tolist() == [0, 5, 0, 5]
    assert (rows.flux_w_m2 / rows.cn0_hz / 1e-25).tolist() == pytest.approx([1] * 4)
