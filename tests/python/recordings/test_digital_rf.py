"""Digital RF as its own library writes it."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from writers import START, write_digital_rf


@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i2", "i4", "i8", "f4", ">f8"])
def test_every_type_with_gaps_at_a_rational_rate(read, counts, tmp_path, dtype):
    runs = {0: counts(150, 3), 160: counts(5, 3), 400: counts(90, 3)}
    centers = {-5000: [1e6, 2e6, 3e6]}
    got = read(
        write_digital_rf(tmp_path / "ch0", runs, dtype, (200, 3), centers, compression_level=1)
    )
    assert_array_equal(got.data[0, 0].T, np.concatenate(list(runs.values())))
    assert_allclose(got.segments, [(0, 0, 0), (150, 2.4, 0), (155, 6, 0)], rtol=1e-12)
    assert (got.sample_rate_hz, got.start_time) == (200 / 3, START)
    assert got.center_frequency_hz == [1e6, 2e6, 3e6]


def test_indices_past_the_precision_of_a_double(read, counts, tmp_path):
    runs = {0: counts(9, 1), 10: counts(9, 1)}
    got = read(write_digital_rf(tmp_path / "ch0", runs, rate=(250_000_000, 1), cadence_ms=1))
    assert got.segments == [(0, 0, 0), (9, 4e-8, 0)] and got.start_time == START


def test_real_samples(read, counts, tmp_path):
    samples = counts(150, 1).real
    got = read(write_digital_rf(tmp_path / "ch0", {0: samples}, is_complex=False))
    assert_array_equal(got.data.ravel(), samples.ravel())
    assert got.real_valued


def test_fill_is_missing_but_clipping_is_not(read, counts, tmp_path):
    runs = {0: counts(40, 2), 60: counts(40, 2)}
    runs[0][7, 1] = -32768 - 32768j
    got = read(write_digital_rf(tmp_path / "ch0", runs, is_continuous=True))
    expected = np.concatenate([runs[0], np.full((20, 2), np.nan), runs[60]])
    assert_array_equal(got.data[0, 0].T, expected)


def test_a_retune_starts_a_segment(read, counts, tmp_path):
    centers = {-900: [5e6], -300: [7e6], 50: [7e6], 130: [8e6], 900: [9e6]}
    got = read(write_digital_rf(tmp_path / "ch0", {0: counts(300, 1)}, centers=centers))
    assert (got.center_frequency_hz, got.segments) == ([7e6], [(0, 0, 0), (130, 1.3, 1e6)])


def test_a_folder_of_channels(read, refusal, counts, tmp_path):
    top = tmp_path / "top"
    samples = counts(150, 2)
    write_digital_rf(top / "east", {0: samples[:, :1]}, centers={0: [7e6]})
    write_digital_rf(top / "west", {0: samples[:, 1:]}, centers={0: [7e6]})
    got = read(top)
    assert [beam["name"] for beam in got.beams] == ["east", "west"]
    assert_array_equal(got.data[:, 0, 0].T, samples)

    write_digital_rf(top / "x", {0: samples[:, :1]}, centers={0: [9e6]})
    assert read(top).center_frequency_hz == [7e6, 7e6, 9e6]

    write_digital_rf(top / "y", {0: samples}, rate=(200, 1))
    assert "differ in sample rate" in refusal(top)
    assert read(top, "--dataset", "y").sample_rate_hz == 200


def test_a_damaged_or_foreign_file_costs_only_its_own_time(read, counts, tmp_path):
    samples = counts(500, 1)
    files = sorted(write_digital_rf(tmp_path / "ch0", {0: samples}).glob("*/rf@*"))
    others = sorted(write_digital_rf(tmp_path / "other", {0: samples}, "f4").glob("*/rf@*"))
    files[1].write_bytes(files[1].read_bytes()[:900])
    shutil.copy(others[3], files[3])
    files[4].with_name("tmp.rf@1700000006.000.h5").write_text("still being written")
    assert_array_equal(read(files[2]).data.ravel(), samples[200:300, 0])

    got = read(tmp_path / "ch0", status=4)
    samples[100:200] = samples[300:400] = np.nan
    assert_array_equal(got.data.ravel(), samples.ravel())
    assert got.segments == [(100 * second, second, 0) for second in range(5)]
    assert "2 of its 5 files cannot be read" in got.warnings
