"""The .dat tables of other programs."""

import tarfile

import h5py
import numpy as np
import pandas as pd
import pytest

STEP_HZ, ROW_S = 2.0, 10.0


def table_text(hits, name="scan.h5", mjd=60000.5, rows=32, ra="2h00m00s", index=False):
    """`hits` are (MHz, Hz/s). With no `rows` the header is old turboSETI's."""
    more = f"\tmax_drift_rate: 4.0\tobs_length: {rows * ROW_S}" if rows else ""
    lines = [
        f"# File ID: {name}",
        "# Source:a star",
        f"# MJD: {mjd}\tRA: {ra}\tDEC: -10d30m00s",
        f"# DELTAT: {ROW_S}\tDELTAF(Hz): {-STEP_HZ}{more}",
    ]
    for number, (mhz, drift) in enumerate(hits):
        cells = [number + 1, f"{drift:.6f}", 30, mhz, mhz, 7, mhz + 1e-3, mhz - 1e-3, 0, 0, 0, 1]
        lines.append("\t".join(map(str, [number] * index + cells)))
    return "\n".join(lines) + "\n"


def save_scan(path):
    """A tone that starts at 1419.998 MHz and falls by 0.4 Hz/s."""
    power = np.random.default_rng(2).gamma(40, 1, (32, 1, 4096)).astype("f4")
    power[np.arange(32), 0, 1000 + 2 * np.arange(32)] += 100
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=power).attrs.update(
            fch1=1420, foff=-STEP_HZ / 1e6, tsamp=ROW_S, tstart=60000.5, telescope_id=6
        )
        file["data"].attrs.update(src_raj=2.0, src_dej=-10.5)


@pytest.fixture
def rows_of(run, tmp_path):
    def convert(table):
        if isinstance(table, str):
            (tmp_path / "scan.dat").write_text(table)
            table = tmp_path / "scan.dat"
        run("convert", table, tmp_path / "rows.csv", "--force")
        return pd.read_csv(tmp_path / "rows.csv")

    return convert


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("ra", ["2h00m00s", "02h00m00.000ss", "2.000000", "30.0"])
def test_columns_and_pointing(rows_of, index, ra):
    rows = rows_of(table_text([(1420.5, 0.2), (1421.5, -1)], ra=ra, index=index))
    assert rows.start_frequency_hz.tolist() == pytest.approx([1420.5e6 - 1, 1421.5e6 + 5], abs=1e-3)
    assert rows.drift_hz_s.tolist() == [0.2, -1]
    assert (rows.ra_deg[0], rows.dec_deg[0]) == pytest.approx((30, -10.5))


def test_an_old_tables_length_shows_in_its_drifts(rows_of):
    hits = [(1420 + steps / 1e3, steps * STEP_HZ / (64 * ROW_S)) for steps in range(-9, 9)]
    assert set(rows_of(table_text(hits, rows=None)).duration_s) == {64 * ROW_S}


def test_hits_of_an_unknown_length_stay_in_the_first_row(rows_of):
    rows = rows_of(table_text([(1420.5, 0.0312347), (1421.5, 0.0765431)], rows=None))
    assert rows.duration_s.tolist() == [ROW_S, ROW_S]
    assert rows.frequency_hz.tolist() == pytest.approx([1420.5e6, 1421.5e6], abs=1e-3)


@pytest.mark.parametrize(("zero", "drift_hz_s"), [(-0.0, 0.4), (0.0, -0.4)])
def test_the_zeros_of_an_old_table_show_its_sign(run, tmp_path, zero, drift_hz_s):
    (tmp_path / "scan.dat").write_text(table_text([(1420.5, 0.4), (1421.5, zero)], rows=None))
    assert "warning" not in run("convert", "scan.dat", "rows.csv", cwd=tmp_path).stderr
    assert pd.read_csv(tmp_path / "rows.csv").drift_hz_s.tolist() == [drift_hz_s, 0]


def test_joined_tables_keep_their_scans_and_lose_their_repeats(rows_of):
    first, later = table_text([(1420.5, 0)]), table_text([(1420.5, 0)], mjd=60001.5)
    rows = rows_of(first + later + table_text([(1421.5, 0), (1420.5, 0)]))
    assert rows.frequency_hz.tolist() == [1420.5e6, 1421.5e6, 1420.5e6]
    assert rows.input.tolist() == [0, 0, 1]
    assert rows.mjd[2] - rows.mjd[0] == pytest.approx(1)


def test_bliss_gives_the_middle_of_a_track(rows_of):
    header = table_text([], name="n/a").replace("\tmax_drift", " max_drift")
    rows = rows_of(header + "1\t1.0\t20\t1420.00016\t1420.00016\t5\t1420.0\t1420.00032\t0\t0\t0\t1")
    assert rows.start_frequency_hz[0] == pytest.approx(1420e6, abs=1e-3)
    assert rows.frequency_hz[0] == pytest.approx(1420e6 + 160, abs=1e-3)


@pytest.mark.parametrize("written_hz_s", [0.4, -0.4])
def test_the_filterbank_settles_an_old_tables_sign(rows_of, tmp_path, written_hz_s):
    save_scan(tmp_path / "scan.h5")
    rows = rows_of(table_text([(1419.998, written_hz_s)], rows=None))
    assert (rows.drift_hz_s[0], rows.duration_s[0]) == (-0.4, 32 * ROW_S)


@pytest.mark.parametrize("name", ["scan.h5", "scan.fil", "scan.dat", "n/a"])
def test_the_filterbank_is_found_in_another_folder(run, tmp_path, name):
    save_scan(tmp_path / "data" / "scan.h5")
    (tmp_path / "scan.dat").write_text(table_text([(1419.998, -0.4)], name=name))
    said = run("sift", "scan.dat", "--recordings", "data", "-o", "c.csv", cwd=tmp_path)
    assert "recording" not in said.stderr
    assert pd.read_csv(tmp_path / "c.csv").barycentric_frequency_hz.notna().all()


def test_a_report_finds_a_filterbank_that_sift_did_not_have(run, tmp_path):
    save_scan(tmp_path / "data" / "scan.h5")
    (tmp_path / "scan.dat").write_text(table_text([(1419.998, -0.4)]))
    run("sift", "scan.dat", "-o", "c.csv", cwd=tmp_path)
    said = run("report", "c.csv", "--recordings", "data", "-o", "r.html", cwd=tmp_path)
    assert "with pictures: 1" in said.stdout


def test_real_tables(rows_of, data_dir, tmp_path):
    folder = data_dir / "recordings" / "dat_tables"
    bliss = rows_of(folder / "bliss_3c48.dat")
    assert len(bliss) == 159
    assert bliss.frequency_hz[0] == pytest.approx(8437.501444e6, abs=1)
    array = rows_of(folder / "ata_trappist1_beam0.dat")
    assert len(array) == 11
    assert array.start_frequency_hz[0] == pytest.approx(6881.280001e6, abs=1)
    voyager = rows_of(folder / "turbo_seti_voyager.dat")
    assert voyager.start_frequency_hz[1] == pytest.approx(8419.297028e6, abs=4)
    with tarfile.open(folder / "hip39826.tar.xz") as archive:
        cadence = [rows_of(archive.extractfile(each).read().decode()) for each in archive]
    assert sum(map(len, cadence)) == 26577
    assert [rows.duration_s[0] for rows in cadence] == pytest.approx([16 * 17.986224] * 6)
