"""IQ in WAV files, from Python's own writers and with the extras of software radios."""

import json
import os
import struct
import wave

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

FORMAT = struct.pack("<HHIIHH", 1, 2, 12000, 48000, 4, 16)


def chunk(name, body, size=None):
    return (
        name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)
    )


def save(path, *chunks, wave_format=FORMAT):
    path.write_bytes(chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", wave_format) + b"".join(chunks)))
    return path


def frames(samples, dtype="<i2"):
    return np.stack([samples.real, samples.imag], -1).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
def test_every_depth(read, counts, tmp_path, dtype):
    samples = counts(999)
    path = tmp_path / "SDRSharp_20200119_110726Z_162550000Hz-IQ.wav"
    wavfile.write(path, 48000, frames(samples + (128 + 128j) * (dtype == "u1"), dtype))
    got = read(path)
    assert_array_equal(got.data.ravel(), samples)
    assert (got.sample_rate_hz, got.center_frequency_hz) == (48000, [162.55e6])
    assert got.start_time == "2020-01-19T11:07:26Z" and not got.warnings


def test_24_bits_from_two_tuners(read, counts, tmp_path):
    samples = counts(99, 2) * 80_001
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((4, 3, 48000, 0, "NONE", ""))
        file.writeframes(frames(samples, "<i4").view("u1").reshape(-1, 4)[:, :3].tobytes())
    assert_array_equal(read(tmp_path / "a.wav").data[:, 0, 0].T, samples)


def test_one_channel_is_read_only_on_request(read, refusal, tmp_path):
    wavfile.write(tmp_path / "a.wav", 48000, np.arange(9, dtype="i2"))
    assert "--datatype ri16" in refusal(tmp_path / "a.wav")
    assert_array_equal(read(tmp_path / "a.wav", "--datatype", "ri16").data.ravel(), range(9))


def test_rf64_extensible_with_chunks_on_both_sides(read, counts, tmp_path):
    samples = counts(99)
    extensible = struct.pack("<HHIIHHHHIH14x", 0xFFFE, 2, 8000, 64000, 8, 32, 22, 32, 3, 3)
    xml = '<?xml version="1.0"?><SDR-XML-Root><Definition SampleRate="8000" '
    xml += 'RadioCenterFreq="10489550000" UTCSeconds="1579456224"/></SDR-XML-Root>'
    body = chunk(b"fmt ", extensible) + chunk(b"odd ", b"x")
    body += chunk(b"data", frames(samples, "<f4").tobytes(), 0xFFFFFFFF)
    body += chunk(b"auxi", xml.encode("utf-16-le"))
    sizes = chunk(b"ds64", struct.pack("<QQQI", 40 + len(body), 8 * 99, 99, 0))
    (tmp_path / "a.wav").write_bytes(chunk(b"RF64", b"WAVE" + sizes + body, 0xFFFFFFFF))
    got = read(tmp_path / "a.wav")
    assert_array_equal(got.data.ravel(), samples)
    assert (got.center_frequency_hz, got.start_time) == ([10489550000], "2020-01-19T17:50:24Z")
    assert not got.warnings


def test_the_auxi_clock_may_be_local(read, tmp_path):
    auxi = chunk(b"auxi", struct.pack("<8H16xI128x", 2020, 1, 0, 19, 12, 7, 26, 250, 7_100_000))
    got = read(save(tmp_path / "a.wav", auxi, chunk(b"data", bytes(8))))
    assert (got.center_frequency_hz, got.start_time) == ([7.1e6], None)
    assert "2020-01-19T12:07:26.250," in got.warnings and "--start-time" in got.warnings
    given = read(tmp_path / "a.wav", "--start-time", "2020-01-19T12:07:26.250+01:00")
    assert (given.start_time, given.warnings) == ("2020-01-19T11:07:26.250Z", "")
    agreeing = save(tmp_path / "a_20200119_120726Z.wav", auxi, chunk(b"data", bytes(8)))
    assert read(agreeing).start_time == "2020-01-19T12:07:26.250Z"
    named = save(tmp_path / "HDSDR_20200119_110726Z_7100kHz_RF.wav", auxi, chunk(b"data", bytes(8)))
    assert read(named).start_time == "2020-01-19T11:07:26Z"


@pytest.mark.parametrize("size", [0, 40, 4000, 0xFFFFFFFF])
def test_a_wrong_size_loses_no_samples(read, counts, tmp_path, size):
    samples = counts(99)
    got = read(save(tmp_path / "a_7MHz.wav", chunk(b"data", frames(samples).tobytes(), size)))
    assert_array_equal(got.data.ravel(), samples)
    assert "ends early" in got.warnings or "interrupted" in got.warnings


def test_a_size_that_wrapped_at_4_gib(run, tmp_path):
    path = save(tmp_path / "a_7MHz.wav", chunk(b"data", bytes(400)))
    os.truncate(path, path.stat().st_size + 2**32)  # a hole, which takes no space
    info = json.loads(run("info", path, "--json").stdout)
    assert (info["samples"], info["warnings"]) == (2**30 + 100, [])


@pytest.mark.parametrize("damaged", [None, 2, 9, 39])
def test_kiwi_stamps_with_lost_chunks_at_the_end_of_a_week(read, counts, tmp_path, damaged):
    rate_hz, start_s = 12000.25, 604799.5
    numbers = [*range(20), *range(23, 40)]
    samples = counts(len(numbers), 512)
    chunks = []
    for number, part in zip(numbers, samples, strict=True):
        stamp_ns = round((start_s + 512 * number / rate_hz) % 604800 * 1e9) if number > 1 else 0
        stamp_ns += 64 * 10**9 * (number == damaged)
        chunks.append(chunk(b"kiwi", struct.pack("<BxII", 1, *divmod(stamp_ns, 10**9))))
        chunks.append(chunk(b"data", frames(part).tobytes()))
    got = read(save(tmp_path / "20240106T235942Z_77500_iq.wav", *chunks))
    assert_array_equal(got.data.ravel(), samples.ravel())
    assert got.sample_rate_hz == pytest.approx(rate_hz, abs=1e-4)  # stamps are whole nanoseconds
    assert_allclose(got.segments, [(0, 0, 0), (20 * 512, 23 * 512 / rate_hz, 0)], atol=1e-8)
    assert got.start_time.startswith("2024-01-06T23:59:41.500") and not got.warnings
