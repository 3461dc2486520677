"""GUPPI RAW from baseband, from setigen, and packed by hand."""

import astropy.units as u
import numpy as np
import pytest
from astropy.time import Time
from baseband import guppi
from numpy.testing import assert_allclose, assert_array_equal
from writers import guppi_block, stored

TWO_BIT_LEVELS = np.array([3.3358750, 1, -1, -3.3358750], "f4")


@pytest.mark.parametrize("packet_format", ["1SFA", "SIMPLE"])
def test_baseband_sequence(read, counts, tmp_path, packet_format):
    samples = counts(5 * 256, 2, 4)
    header = guppi.GUPPIHeader.fromvalues(
        time=Time("2020-02-03T04:05:06"), sample_rate=1 * u.kHz, samples_per_frame=256,
        sample_shape=(2, 4), bps=8, pktsize=1024, pktfmt=packet_format, obsfreq=600.0,
    )  # fmt: skip
    names = str(tmp_path / "scan.{file_nr:04d}.raw")
    with guppi.open(names, "ws", header0=header, frames_per_file=2) as file:
        file.write(samples)
    got = read(tmp_path / "scan.0000.raw")
    assert_array_equal(got.data[0].transpose(2, 0, 1), samples)
    assert (got.sample_rate_hz, got.start_time) == (1000, "2020-02-03T04:05:06Z")
    assert got.center_frequency_hz == [599998500, 599999500, 600000500, 600001500]
    assert got.segments == [(0, 0, 0)] and not got.warnings
    assert read(tmp_path / "scan.0001.raw").start_time == "2020-02-03T04:05:06.512Z"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("ascending, bits", [(True, 8), (False, 8), (False, 4)])
def test_setigen_samples_and_sky_frequency(read, tmp_path, ascending, bits):
    from setigen import voltage  # slow to import

    tone_hz = 1e9 + (2200 if ascending else -2200)
    antenna = voltage.Antenna(sample_rate=16e3, fch1=1e9, ascending=ascending, num_pols=2, seed=1)
    for stream in antenna.streams:
        stream.add_noise(0, 1)
        stream.add_constant_signal(f_start=tone_hz, drift_rate=0, level=0.3)
    backend = voltage.RawVoltageBackend(
        antenna, voltage.RealQuantizer(), voltage.PolyphaseFilterbank(num_taps=4, num_branches=16),
        voltage.ComplexQuantizer(num_bits=bits, target_fwhm=bits), start_chan=1, num_chans=4,
        block_size=512 * 2 * bits, blocks_per_file=2, num_subblocks=1,
    )  # fmt: skip
    blocks = []
    collect = backend.collect_data_block
    backend.collect_data_block = lambda **how: blocks.append(collect(**how)) or blocks[-1]
    backend.record(
        str(tmp_path / "a"),
        num_blocks=3,
        length_mode="num_blocks",
        load_template=False,
        verbose=False,
    )

    written = np.hstack(blocks).astype("i1")
    if bits == 4:
        written = np.stack([written >> 4, written << 4 >> 4], -1)
    expected = written.reshape(4, -1, 2, 2).transpose(2, 0, 1, 3) @ [1, 1j if ascending else -1j]
    got = read(tmp_path / "a.0000.raw")
    assert_array_equal(got.data[0], expected)
    assert got.segments == [(0, 0, 0)]
    channel, peak = divmod(np.abs(np.fft.fft(got.data[0, 0])).argmax(), got.samples)
    offset_hz = np.fft.fftfreq(got.samples, 1 / got.sample_rate_hz)[peak]
    assert got.center_frequency_hz[channel] + offset_hz == pytest.approx(tone_hz, abs=1)


@pytest.mark.parametrize("polarizations", [1, 2])
@pytest.mark.parametrize("bits", [2, 4, 8, 16])
def test_every_depth_with_antennas_and_padding(read, tmp_path, bits, polarizations):
    shape = 2, 3, 2, 22, polarizations, 2  # block, antenna, channel, time, polarisation, part
    codes = np.random.default_rng(bits).integers(-(2**bits) // 2, 2**bits // 2, shape)
    if bits == 2:
        data = np.packbits(codes[..., None] >> np.arange(2) & 1, bitorder="little").reshape(2, -1)
    elif bits == 4:
        data = np.packbits(codes[..., None] >> np.arange(4)[::-1] & 1).reshape(2, -1)
    else:
        data = codes.astype(f"<i{bits // 8}")
    cards = {"NBITS": bits, "NPOL": polarizations, "NANTS": 3, "OBSNCHAN": 6, "DIRECTIO": 1}
    path = tmp_path / "a.raw"
    path.write_bytes(
        b"".join(guppi_block(data[i].tobytes(), PKTIDX=9 * i, **cards) for i in range(2))
    )
    samples = (TWO_BIT_LEVELS[codes & 3] if bits == 2 else codes) @ [1, 1j]
    assert_array_equal(read(path).data, np.concatenate(samples, 2).transpose(0, 3, 1, 2))


@pytest.mark.parametrize("beams_in_file", [1, 3])
def test_a_beamformers_half_floats(read, tmp_path, beams_in_file):
    """Its header keeps the antennas' NANTS, and counts the beams of all its files."""
    parts = np.random.default_rng(16).normal(0, 100, (beams_in_file, 2, 40, 2, 2)).astype("<f2")
    parts[0, 0, :2, 0] = [[65504, -6e-8], [6e-5, -0.0]]
    cards = {"NBITS": 16, "DATATYPE": "'FLOAT'", "NANTS": 20, "NBEAM": 3}
    path = tmp_path / "a.raw"
    path.write_bytes(guppi_block(parts.tobytes(), OBSNCHAN=2 * beams_in_file, **cards))
    assert_array_equal(read(path).data, (parts.astype("f4") @ [1, 1j]).transpose(0, 3, 1, 2))


def test_chanmaj_has_time_slowest(read, counts, tmp_path):
    samples = counts(30, 2, 2)
    (tmp_path / "a.raw").write_bytes(guppi_block(stored(samples, "ci8"), CHANMAJ=1))
    assert_array_equal(read(tmp_path / "a.raw").data[0], samples.T)


def test_unsigned_bytes_are_refused_until_named(read, refusal, counts, tmp_path):
    samples = (counts(2, 2000, 2) / 4).round()
    (tmp_path / "a.raw").write_bytes(guppi_block(stored(samples, "cu8")))
    assert "look unsigned" in refusal(tmp_path / "a.raw")
    got = read(tmp_path / "a.raw", "--datatype", "cu8")
    assert_array_equal(got.data[0].transpose(1, 2, 0), samples)


def test_overlap_and_a_lost_second_block(read, counts, tmp_path):
    samples = counts(2, 4 * 24 + 8, 2)
    cards = {"OVERLAP": 8, "PKTSIZE": 64}  # 8 samples a packet
    path = tmp_path / "a.raw"
    with open(path, "wb") as file:
        for i in 0, 2, 3:
            file.write(
                guppi_block(
                    stored(samples[:, 24 * i : 24 * i + 32], "ci8"), PKTIDX=30 + 3 * i, **cards
                )
            )
    got = read(path)
    assert_array_equal(got.data[0].transpose(1, 2, 0), np.delete(samples, np.s_[32:48], 1))
    assert_allclose(got.segments, [(0, 0, 0), (32, 0.048, 0)], rtol=1e-12)
    assert got.start_time == "2023-02-25T01:00:00.240Z"


def test_synctime_takes_the_place_of_the_scan_start(read, tmp_path):
    path = tmp_path / "a.raw"
    path.write_bytes(guppi_block(bytes(800), SYNCTIME=1_700_000_000, PIPERBLK=4, PKTIDX=400))
    assert read(path).start_time == "2023-11-14T22:13:30Z"


def test_a_damaged_header_and_a_cut_block(read, counts, tmp_path):
    samples = counts(4, 2, 50, 2)
    blocks = [
        guppi_block(stored(part, "ci8"), PKTIDX=i, PIPERBLK=1) for i, part in enumerate(samples)
    ]
    path = tmp_path / "a.raw"
    path.write_bytes(blocks[0] + bytes(90) + blocks[1][90:] + blocks[2] + blocks[3][:-1])
    got = read(path, status=4)
    samples[1] = np.nan
    assert_array_equal(got.data[0].transpose(1, 2, 0), np.concatenate(samples[:3], 1))
    assert_allclose(got.segments, [(0, 0, 0), (50, 0.05, 0), (100, 0.1, 0)], rtol=1e-12)
    assert "ends early" in got.warnings


@pytest.mark.parametrize(
    "cards, cause",
    [
        ({"NBITS": 3}, "3-bit"),
        ({"OBSNCHAN": 10**9}, "1000000000 channels"),
        ({"BLOCSIZE": 2**62}, "limit"),
        ({"OVERLAP": 100}, "no samples"),
        ({"OBSBW": "'wide'"}, "not a number"),
        ({f"K{i}": 0 for i in range(3000)}, "no END"),
    ],
)
def test_impossible_headers_are_refused(refusal, tmp_path, cards, cause):
    (tmp_path / "a.raw").write_bytes(guppi_block(bytes(800), **cards))
    assert cause in refusal(tmp_path / "a.raw")
