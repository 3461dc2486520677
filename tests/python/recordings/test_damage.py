"""One damaged frame or block costs only itself, and decides no rate or start."""

import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from writers import VDIF_SAMPLES, guppi_block, stored, vdif_frame


def on_clock(got, length, late_s=0):
    """The samples at their times, with NaN in the gaps."""
    placed = np.full((*got.data.shape[:-1], length), np.nan, complex)
    ends = [segment[0] for segment in got.segments[1:]] + [got.samples]
    for (first, time_s, _), end in zip(got.segments, ends, strict=True):
        at = round((late_s + time_s) * got.sample_rate_hz)
        placed[..., at : at + end - first] = got.data[..., first:end]
    return placed


def flip(byte, bits):
    return lambda frame: frame[:byte] + bytes([frame[byte] ^ bits]) + frame[byte + 1 :]


VDIF_HARMS = {
    "second": flip(2, 0x10),
    "earlier second": flip(1, 0x02),
    "frame number": flip(5, 0x04),
    "epoch": flip(7, 0x01),
    "length": flip(8, 0x20),
    "thread": flip(14, 0x08),
    "depth": flip(15, 0x10),
    "zeros": lambda frame: bytes(len(frame)),
    "stale": lambda frame: b"\x91\xc7\x3e\xa5" * 8 + frame[32:],
    "short": lambda frame: frame[:-37],
    "lost": lambda frame: b"",
}


@pytest.mark.parametrize("harm", VDIF_HARMS)
@pytest.mark.parametrize("index", [0, 1, 7, 8, 23])
def test_a_vdif_frame(read, counts, tmp_path, harm, index):
    samples = counts(24, VDIF_SAMPLES)
    frames = [vdif_frame(at, part) for at, part in enumerate(samples)]
    frames[index] = VDIF_HARMS[harm](frames[index])
    (tmp_path / "a.vdif").write_bytes(b"".join(frames))
    got = read(tmp_path / "a.vdif")
    assert got.sample_rate_hz == 8 * VDIF_SAMPLES
    assert got.start_time == "2022-01-01T00:16:40" + (".125Z" if index == 0 else "Z")
    samples[index] = np.nan
    found = on_clock(got, samples.size, 0.125 * (index == 0))
    assert_array_equal(found.ravel(), samples.ravel() + 0.5 + 0.5j)


def test_vdif_that_starts_inside_a_frame(read, counts, tmp_path):
    samples = counts(20, VDIF_SAMPLES)
    data = b"".join(vdif_frame(at, part) for at, part in enumerate(samples))
    (tmp_path / "scan").write_bytes(data[51:])
    assert_array_equal(read(tmp_path / "scan").data.ravel(), samples[1:].ravel() + 0.5 + 0.5j)


def test_vdif_whose_only_end_of_a_second_is_damaged(refusal, counts, tmp_path):
    frames = [vdif_frame(at, counts(VDIF_SAMPLES)) for at in range(12)]
    frames[7] = VDIF_HARMS["zeros"](frames[7])
    (tmp_path / "a.vdif").write_bytes(b"".join(frames))
    assert "--sample-rate" in refusal(tmp_path / "a.vdif")


@pytest.mark.parametrize("ahead", [8, -8, 8000])
def test_vdif_threads_that_disagree_on_the_time(read, refusal, counts, tmp_path, ahead):
    part = counts(VDIF_SAMPLES)
    frames = [vdif_frame(at + ahead * each, part, each) for at in range(24) for each in (0, 1)]
    (tmp_path / "a.vdif").write_bytes(b"".join(frames))
    assert "disagree on the time" in refusal(tmp_path / "a.vdif")
    assert read(tmp_path / "a.vdif", "--dataset", "1").duration_s == 3


def card(key, value):
    def replace(block):
        at = block.index(f"{key:8}=".encode())
        return block[:at] + f"{key:8}= {value:>20}".encode() + block[at + 30 :]

    return replace


GUPPI_HARMS = {
    "rate": card("TBIN", 0.004),
    "size": card("BLOCSIZE", 2000),
    "later packet": card("PKTIDX", 90000001),
    "earlier packet": card("PKTIDX", -1),
    "zeros": lambda block: bytes(200) + block[200:],
    "short": lambda block: block[:-123],
}


@pytest.mark.parametrize("harm", GUPPI_HARMS)
@pytest.mark.parametrize("index", [0, 1, 3])
def test_a_guppi_block(read, counts, tmp_path, harm, index):
    samples = counts(6, 2, 500, 2)
    blocks = [guppi_block(stored(part, "ci8"), PKTIDX=4 * at) for at, part in enumerate(samples)]
    blocks[index] = GUPPI_HARMS[harm](blocks[index])
    (tmp_path / "a.0000.raw").write_bytes(b"".join(blocks))
    got = read(tmp_path / "a.0000.raw", status=4 if index else 0)
    assert got.sample_rate_hz == 1000
    assert got.start_time == "2023-02-25T01:00:00" + (".500Z" if index == 0 else "Z")
    samples[index] = np.nan
    found = on_clock(got, 3000, 0.5 * (index == 0))
    assert_array_equal(found[0].transpose(1, 2, 0), np.concatenate(samples, 1))


@pytest.mark.parametrize("junk_bytes", [7, 9000])
def test_junk_after_guppi_blocks(read, tmp_path, junk_bytes):
    junk = np.random.default_rng(1).bytes(junk_bytes)
    (tmp_path / "a.raw").write_bytes(guppi_block(bytes(800)) + junk)
    got = read(tmp_path / "a.raw")
    assert got.samples == 100 and f"{junk_bytes} bytes" in got.warnings


def test_guppi_packets_that_start_again(refusal, tmp_path):
    blocks = [guppi_block(bytes(800), PKTIDX=at % 4) for at in range(8)]
    (tmp_path / "a.raw").write_bytes(b"".join(blocks))
    assert "PKTIDX goes back" in refusal(tmp_path / "a.raw")


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_samples_that_were_never_written(read, counts, tmp_path, compression):
    samples = counts(3, 250)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset(
            "samples", (3, 250), "c8", chunks=(2, 100), compression=compression
        )
        data[:, :100], data[2] = samples[:, :100], samples[2]
        file.attrs["sample_rate_hz"] = 1000
    samples[:2, 100:] = np.nan
    assert_array_equal(read(tmp_path / "a.h5").data[:, 0, 0], samples)


def test_pixels_that_were_never_written(run, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("data", (3, 1, 40), "f4", chunks=(2, 1, 16), compression="gzip")
        data[:, :, :16] = data[:2] = 7
        data.attrs.update(fch1=1000.0, foff=-1e-6, tsamp=2.0)
    run("convert", "a.h5", "a.fil", cwd=tmp_path)
    pixels = struct.unpack("<120f", (tmp_path / "a.fil").read_bytes()[-480:])
    assert_allclose(pixels, [7] * 96 + [np.nan] * 24)
