"""SDRangel's own format."""

import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal


def header(bits, ticks):
    fields = struct.pack("<IQQII", 48000, 7_000_000, ticks, bits, 0)
    return fields + struct.pack("<I", zlib.crc32(fields))


@pytest.mark.parametrize(
    ("bits", "stored", "ticks"), [(16, "<i2", 1_600_000_000), (24, "<i4", 1_600_000_000_000)]
)
def test_both_sizes_and_both_clocks(read, counts, tmp_path, bits, stored, ticks):
    samples = counts(100)
    parts = np.stack([samples.real, samples.imag], 1).astype(stored)
    (tmp_path / "a.bin").write_bytes(header(bits, ticks) + parts.tobytes())
    found = read(tmp_path / "a.bin")
    assert (found.sample_rate_hz, found.center_frequency_hz) == (48000, [7e6])
    assert found.start_time.startswith("2020-09-13T12:26:40")
    assert_array_equal(found.data.ravel(), samples)


def test_a_wrong_checksum_is_refused(refusal, tmp_path):
    (tmp_path / "a.sdriq").write_bytes(b"\1" + header(16, 1)[1:] + bytes(400))
    assert "header is damaged" in refusal(tmp_path / "a.sdriq")
