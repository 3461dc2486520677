"""Other people's programs read our results."""

import json

import astropy.table
import h5py
import numpy as np
import pandas as pd
import pytest

CENTER_HZ = 100e9


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    """A drifting tone at 100 GHz, searched as hits.*, and with no hits as none.*."""
    folder = tmp_path_factory.mktemp("results")
    t = np.arange(1 << 16) / 8192
    noise = np.random.default_rng(3).normal(size=(t.size, 2)) @ [1, 1j]
    tone = 0.1 * np.exp(2j * np.pi * (1000 - 0.75 * t) * t)
    with h5py.File(folder / "scan.h5", "w") as file:
        file["samples"] = (noise + tone).astype(np.complex64)
        file.attrs.update(sample_rate_hz=8192, center_frequency_hz=CENTER_HZ)
        file.attrs.update(start_time="2025-01-01T12:00:00Z", source_name="Gaia: DR3\t1")
    search = ["search", folder / "scan.h5", "--max-drift", 2, "--device", "cpu"]
    run(*search, "-o", folder / "hits.h5")
    run(*search, "-o", folder / "hits.dat")
    run(
        *search,
        "-o",
        folder / "none.h5",
        "--kinds",
        "spike",
        "--frequency",
        "99.999997GHz:99.999998GHz",
    )
    run("convert", folder / "hits.h5", folder / "hits.csv")
    run("convert", folder / "none.h5", folder / "none.dat")
    return folder


def test_pandas_and_astropy_read_the_same_table_from_both_formats(folder):
    from_csv = pd.read_csv(folder / "hits.csv")
    assert len(from_csv) > 0 and from_csv["period_s"].isna().all()
    with h5py.File(folder / "hits.h5") as file:
        assert file.attrs["format_version"] == 1
        from_h5py = pd.DataFrame(file["detections"][:])
    from_astropy = astropy.table.Table.read(folder / "hits.h5", path="detections").to_pandas()
    for table in from_h5py, from_astropy, pd.read_hdf(folder / "hits.h5", "detections"):
        for text in "kind", "origin":
            table[text] = np.asarray(table[text], "S").astype(str)
        pd.testing.assert_frame_equal(table, from_csv, check_dtype=False, rtol=1e-14)
    assert len(pd.read_hdf(folder / "none.h5", "detections")) == 0


def test_both_formats_hold_the_same_record(folder):
    beside = json.loads((folder / "hits.csv.json").read_text())
    with h5py.File(folder / "hits.h5") as file:
        record = json.loads(file["run"][()])
        assert [row["power"] for row in beside["best"]] == file["best"]["power"].tolist()
    assert record.items() <= beside.items()
    assert record["settings"]["drift_ranges"][0]["limit_hz_s"] == 2
    assert record["inputs"][0]["searched"][0]["end_s"] == 8


def test_validate_tells_agreement_from_a_difference(run, folder):
    assert "agree" in run("validate", folder / "hits.csv", folder / "hits.h5", "--strict").stdout
    edited = pd.read_csv(folder / "hits.csv")
    edited.loc[0, "power"] *= 1.005
    edited[::-1].to_csv(folder / "edited.csv")
    run("validate", folder / "edited.csv", folder / "hits.h5")
    strict = run("validate", folder / "edited.csv", folder / "hits.h5", "--strict", status=1)
    assert "power is" in strict.stdout and "1 off" in strict.stdout
    run("validate", folder / "missing.csv", folder / "hits.h5", status=2)


@pytest.mark.filterwarnings("ignore")
def test_turbo_seti_reads_our_dat(folder):
    read_dat = pytest.importorskip("turbo_seti.find_event.find_event").read_dat
    ours = pd.read_csv(folder / "hits.csv")
    theirs = read_dat(str(folder / "hits.dat"))
    assert theirs["Freq"].to_numpy() * 1e6 == pytest.approx(ours["start_frequency_hz"], abs=1e-3)
    assert theirs["DriftRate"].to_numpy() == pytest.approx(ours["drift_hz_s"], abs=1e-6)
    strongest = theirs.loc[theirs["SNR"].idxmax()]
    assert strongest["Freq"] * 1e6 == pytest.approx(CENTER_HZ + 1000, abs=3)
    assert float(strongest["MJD"]) == 60676.5
    assert len(read_dat(str(folder / "none.dat"))) == 0


@pytest.mark.parametrize("command", ["convert", "sift"])
def test_hits_hold_each_row_where_seticore_looks_for_it(run, folder, tmp_path, command):
    """By the places that Cap'n Proto gives to the fields of seticore's Hit and Signal."""
    for name in ("a.hits", "a.csv"):
        run(command, folder / "hits.h5", *(["-o"] if command == "sift" else []), tmp_path / name)
    words = np.fromfile(tmp_path / "a.hits", "<u8")
    for row in pd.read_csv(tmp_path / "a.csv").itertuples():
        segments = 1 + int(words[:1].view("<u4")[0])
        start = segments // 2 + 1
        size = int(words[:start].view("<u4")[1 : 1 + segments].sum())
        message, words = words[start : start + size], words[start + size :]
        signal = message[2 + (message[1:2].view("<i4")[0] >> 2) :]
        frequency_mhz, _, drift_hz_s = signal[:3].view("<f8")
        assert drift_hz_s == pytest.approx(row.drift_hz_s)
        assert frequency_mhz * 1e6 == pytest.approx(row.frequency_hz, abs=8)
        assert signal[3:4].view("<f4")[0] == pytest.approx(row.snr, rel=1e-6)
    assert words.size == 0
