"""VDIF and DADA, against the baseband package and real files."""

import astropy.units as u
import numpy as np
import pytest
from astropy.time import Time
from baseband import dada, vdif
from numpy.testing import assert_allclose, assert_array_equal
from writers import stored

START = Time("2020-03-04T05:06:07")
OUTER = 3.316505


def noise(shape, is_complex, rms):
    parts = np.random.default_rng(2).normal(0, rms, (*shape, 2))
    return parts @ [1, 1j] if is_complex else parts[..., 0]


def write_vdif(path, bits=2, is_complex=False, threads=2, channels=1, **keys):
    keys |= dict(bps=bits, complex_data=is_complex, nchan=channels, nthread=threads, time=START)
    shape = dict(samples_per_frame=1024, sample_rate=2048 * u.kHz, squeeze=False)
    with vdif.open(path, "ws", **({"edv": 1} | keys | shape)) as file:
        file.write(noise((8192, threads, channels), is_complex, 1))
    with vdif.open(path, "rs", sample_rate=2048 * u.kHz, squeeze=False) as file:
        return file.read().transpose(1, 2, 0)[:, None]


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(("bits", "counts_per_unit"), [(1, 1), (2, 1), (4, 2.95), (8, 35.5)])
def test_vdif_reads_back(read, tmp_path, bits, counts_per_unit, is_complex):
    expected = write_vdif(tmp_path / "a.bin", bits, is_complex, channels=4)
    found = read(tmp_path / "a.bin")
    assert found.sample_rate_hz == 2048e3 and found.start_time.startswith(START.isot[:19])
    assert_allclose(found.data, expected * counts_per_unit, rtol=1e-6)


def test_vdif_frames_may_be_shuffled_or_lost(read, tmp_path):
    path = tmp_path / "a.vdif"
    expected = write_vdif(path)
    frames = np.fromfile(path, np.uint8).reshape(16, -1)
    kept = np.delete(frames, [3, 8, 9], axis=0)
    np.random.default_rng(1).permutation(kept).tofile(path)
    found = read(path)
    expected[1, ..., 1024:2048] = np.nan
    assert_allclose(found.data.real, np.delete(expected, np.s_[4096:5120], axis=-1))
    assert [segment[:2] for segment in found.segments] == [(0, 0), (4096, 0.0025)]


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(("polarizations", "channels"), [(1, 1), (2, 1), (2, 3)])
def test_dada_reads_back(read, tmp_path, polarizations, channels, is_complex):
    samples = noise((512, polarizations, channels), is_complex, 20).round()
    keys = dict(npol=polarizations, nchan=channels, complex_data=is_complex, bps=8, time=START)
    shape = dict(samples_per_frame=512, sample_rate=2 * u.MHz, squeeze=False)
    with dada.open(tmp_path / "a.dada", "ws", **keys, **shape) as file:
        file.write(samples)
    found = read(tmp_path / "a.dada")
    assert found.sample_rate_hz == 2e6 and found.start_time.startswith(START.isot[:19])
    assert_array_equal(found.data[0], samples.transpose(1, 2, 0))


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("width_mhz", [0.008, -0.008])
def test_a_tone_has_its_sky_frequency_in_either_sideband(run, tmp_path, width_mhz, is_complex):
    rate_hz = 8000 if is_complex else 16000
    turns = 1000 * np.arange(1 << 16) / rate_hz
    wave = noise(turns.shape, True, 15) + 3 * np.exp(2j * np.pi * turns)
    parts = np.stack([wave.real, wave.imag], 1)[:, : 1 + is_complex]
    header = f"HDR_SIZE 4096\nNBIT 8\nNPOL 1\nNDIM {1 + is_complex}\nFREQ 100\nBW {width_mhz}\n"
    (tmp_path / "a.dada").write_bytes(header.encode().ljust(4096, b"\0") + parts.astype("i1").data)
    run("search", "a.dada", "--max-drift", "0", "-o", "a.csv", cwd=tmp_path)
    rows = np.atleast_1d(np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True))
    sky_hz = 100e6 + np.sign(width_mhz) * (1000 if is_complex else -3000)
    assert rows[rows["power"].argmax()]["frequency_hz"] == pytest.approx(sky_hz, abs=1)


def dada_header(**keys):
    keys = dict(HDR_SIZE=512, NBIT=8, NDIM=2, NPOL=2, BW=0.001, FREQ=100) | keys
    return "".join(f"{key} {value}\n" for key, value in keys.items()).encode().ljust(512, b"\0")


@pytest.mark.parametrize(
    ("instrument", "datatype", "run_samples"),
    [("CASPSR", "ci8", 4), ("UWB", "cu16", 2048), ("MKBF", "ci8", 256), ("MKBFRo", "ci8", 256)],
)
def test_dada_instruments(read, counts, tmp_path, instrument, datatype, run_samples):
    samples = counts(2, 4096)
    written = samples[:, np.arange(4096) ^ (instrument == "MKBFRo")]
    data = stored(written.reshape(2, -1, run_samples).swapaxes(0, 1), datatype)
    (tmp_path / "a.dada").write_bytes(dada_header(INSTRUMENT=instrument, NBIT=datatype[2:]) + data)
    assert_array_equal(read(tmp_path / "a.dada").data[0, :, 0], samples)


@pytest.mark.parametrize(("order", "axes"), [("TFP", (2, 1, 0)), ("TPF", (2, 0, 1))])
def test_an_unknown_dada_order_must_be_given(read, refusal, counts, tmp_path, order, axes):
    samples, path = counts(2, 3, 50), tmp_path / "a.dada"
    data = stored(samples.transpose(axes), "ci8")
    path.write_bytes(dada_header(INSTRUMENT="homemade", NCHAN=3) + data)
    assert "homemade" in refusal(path) and "--sample-order" in refusal(path)
    assert "TFP" in refusal(path, "--sample-order", "sideways")
    assert_array_equal(read(path, "--sample-order", order).data[0], samples)
    path.write_bytes(dada_header(INSTRUMENT="homemade", NCHAN=3, ORDER=order) + data)
    assert_array_equal(read(path).data[0], samples)


def test_dada_with_several_headers(read, counts, tmp_path):
    samples = counts(4, 100, 2)
    headers = [dada_header(FILE_SIZE=400, OBS_OFFSET=400 * at) for at in (1, 2, 3, 5)]
    headers[1] = bytes(512)
    parts = [header + stored(part, "ci8") for header, part in zip(headers, samples, strict=True)]
    (tmp_path / "a.dada").write_bytes(b"".join(parts))
    got = read(tmp_path / "a.dada")
    assert_array_equal(got.data[0, :, 0], samples.reshape(-1, 2).T)
    assert_allclose(got.segments, [(0, 0, 0), (300, 0.4, 0)])


def test_vdif_threads_of_several_tunings(read, refusal, data_dir):
    path, center = data_dir / "recordings/vdif/sample.vdif", ("--center-frequency", "5GHz")
    said = refusal(path, *center)
    assert "--dataset" in said and "2,3" in said
    assert_array_equal(read(path, *center, "--dataset", "2,3").data, read(path).data[2:4])


def peak_hz(found, samples):
    return np.abs(np.fft.rfft(samples.real))[1:].argmax() * found.sample_rate_hz / samples.size


def test_real_dada_files(read, data_dir):
    found = read(data_dir / "recordings/dada/sample.dada")
    assert found.data.shape == (1, 2, 1, 16000) and found.sample_rate_hz == 16e6
    assert found.start_time.startswith("2013-07-02T01:39:20")
    assert_array_equal(found.data[0, :, 0, 2], [-105 + 60j, 85 - 15j])

    found = read(data_dir / "recordings/dada/sample_meerkat.dada")
    assert found.start_time.startswith("2022-01-17T07:02:23.638")
    assert_array_equal(found.data[0, :, 0].sum(axis=1), [-12655, -7138])
    peaks_hz = [peak_hz(found, samples) for samples in found.data[0, :, 0]]
    assert_allclose(peaks_hz, [10e6, 30e6], atol=1e5)


def test_real_vdif_files(read, refusal, data_dir):
    folder = data_dir / "recordings/vdif"
    found = read(folder / "sample.vdif")
    assert found.data.shape == (8, 1, 1, 40000) and found.sample_rate_hz == 32e6
    assert found.start_time.startswith("2014-06-16T05:56:07")
    levels, counts = np.unique(found.data[0].real, return_counts=True)
    assert_allclose(levels, [-OUTER, -1, 1, OUTER])
    assert_array_equal(counts, [6924, 13044, 13028, 7004])
    assert peak_hz(found, found.data[1, 0, 0]) == pytest.approx(1.2616e6, abs=1e3)

    found = read(folder / "sample_mwa.vdif", "--sample-rate", "1.28MHz")
    assert found.start_time.startswith("2015-10-03T20:49:45")
    assert_array_equal(found.data[0, 0, :, 0], [-55 - 4j, -32 + 25j])
    assert "two's complement" in found.warnings

    found = read(folder / "sample_bps1.vdif", "--sample-rate", "8MHz")
    assert found.start_time.startswith("2018-09-24T13:11:21.5675")
    assert_array_equal(found.data[0, 0, :8, 0], [1, -1, -1, -1, 1, -1, -1, 1])

    message = refusal(folder / "sample_bps1.vdif")
    assert "read as VDIF" in message and "--sample-rate" in message
    assert "5 bits" in refusal(folder / "sample_drao_corrupted.vdif")
