"""A fact that is ambiguous, or that the file contradicts, is never taken in silence."""

import json
import struct
import tarfile
from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import wavfile
from test_sigmf import FIRST, by_hand
from test_wav import chunk, save
from writers import guppi_block, stored


@pytest.fixture
def info(run):
    return lambda path, *options: json.loads(run("info", path, "--json", *options).stdout)


@pytest.mark.parametrize(
    ("name", "center_hz"),
    [
        ("line_1420,405MHz", 1420.405e6),
        ("line.1420.405MHz", 1420.405e6),
        ("line_1,420.405MHz", 1420.405e6),
        ("line_1.420,405MHz", 1420.405e6),
        ("line_1,420,405kHz", 1420.405e6),
        ("line_1.420.405.751Hz", 1420405751),
        ("weather 162.550MHz", 162.55e6),
        ("take_2_145MHz", 145e6),
        ("40m_7,1MHz", 7.1e6),
        ("40m_7,074MHz", 0),
        ("dcf_77.500Hz", 0),
        ("take.2.1420.4MHz", 0),
        ("line_1420p4MHz", 0),
        ("line_1.42e9Hz", 0),
        ("line_1_420_405_751Hz", 0),
    ],
)
def test_a_frequency_in_a_name_is_right_or_unknown(info, tmp_path, name, center_hz):
    facts = info(save(tmp_path / f"{name}.wav", chunk(b"data", bytes(8))))
    assert facts["center_frequency_hz"] == [pytest.approx(center_hz, abs=1e-3)]
    assert bool(facts["warnings"]) == (center_hz == 0)


def test_a_block_align_that_contradicts_the_bits(info, refusal, tmp_path):
    layout = struct.pack("<HHIIHH", 1, 2, 12000, 96000, 8, 24)
    path = save(tmp_path / "a_7MHz.wav", chunk(b"data", bytes(48)), wave_format=layout)
    assert "block align of 8" in refusal(path)
    settled = info(path, "--datatype", "ci24")
    assert (settled["samples"], settled["warnings"]) == (8, [])


def received(datatype, seed):
    """Noise and a tone, at a level that suits the type."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(9000, 2)) @ [1, 1j] + np.exp(0.3j * np.arange(9000))
    level = {"8": rng.uniform(3, 20), "16": rng.uniform(100, 1500)}.get(datatype[2:4].strip("_"))
    return stored(
        np.round(samples * level) if level else samples * 10 ** rng.uniform(-6, 4), datatype
    )


@pytest.mark.parametrize(
    ("true", "stated"),
    [
        *[(same, same) for same in ("ci8", "cu8", "ci16", "ci16_be", "cu16", "cf32", "cf64")],
        *[(true, "cf32") for true in ("ci8", "cu8", "ci16", "cf64", "cf32_be")],
        *[("cf32", stated) for stated in ("ci8", "cu8", "ci16", "ci32", "cf64")],
        ("ci8", "cu8"), ("cu8", "ci8"), ("ci16", "cu16"), ("cu16", "ci16"),
        ("ci16", "ci8"), ("ci16_be", "ci16"), ("ci16", "cf64"),
    ],
)  # fmt: skip
def test_values_are_doubted_only_under_the_wrong_type(info, refusal, tmp_path, true, stated):
    for seed in range(3):
        path = by_hand(tmp_path, received(true, seed), datatype=stated)
        if true != stated:
            assert "--datatype" in refusal(path)
        warnings = info(path, *(["--datatype", stated] if true != stated else []))["warnings"]
        assert any("sample type" in warning for warning in warnings) == (true != stated)


def test_bytes_scaled_up_to_16_bits_fit_their_type(info, tmp_path):
    data = (np.frombuffer(received("ci8", 0), "i1").astype("<i2") * 257).tobytes()
    assert info(by_hand(tmp_path, data, datatype="ci16"))["warnings"] == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("FITS", b"SIMPLE  =                    T".ljust(2880)),
        ("Mark 5B", b"\xed\xde\xad\xab" + bytes(10012)),
    ],
    ids=range(2),
)
def test_a_foreign_format_is_named(refusal, tmp_path, name, content):
    path = tmp_path / "capture.bin"
    path.write_bytes(content)
    said = refusal(path)
    assert name in said and "--datatype" not in said
    assert name in refusal(path, "--datatype", "ci8", "--sample-rate", "1e6")


@pytest.mark.parametrize("key", ["core:sample_rate", "sdrangel:sample_rate"])
def test_a_rate_that_changes(info, refusal, tmp_path, key):
    captures = [FIRST | {key: 1000}, {"core:sample_start": 50, key: 500}]
    path = by_hand(tmp_path, bytes(200), captures)
    assert "from 1 kHz to 500 Hz at sample 50" in refusal(path)
    assert info(path, "--sample-rate", "1000")["samples"] == 100
    assert "first capture" in refusal(by_hand(tmp_path, bytes(200), [FIRST | {key: 2000}]))


def test_an_omitted_global_index_is_the_sample_start(info, tmp_path):
    later = [{"core:sample_start": 20, "core:global_index": 30}, {"core:sample_start": 40}]
    last = {"core:sample_start": 60, "core:global_index": 75}
    facts = info(by_hand(tmp_path, bytes(200), [FIRST, *later, last]))
    assert_allclose([each["time_s"] for each in facts["segments"]], [0, 0.030, 0.075])


def test_a_datetime_that_contradicts_the_global_index(info, tmp_path):
    later = {"core:sample_start": 50, "core:global_index": 50}
    captures = [FIRST | {"core:global_index": 0}, later | {"core:datetime": "2025-11-15T18:00:00Z"}]
    facts = info(by_hand(tmp_path, bytes(200), captures))
    late = datetime.fromisoformat("2025-11-15T18:00:00Z") - datetime.fromisoformat(
        FIRST["core:datetime"]
    )
    assert_allclose([each["time_s"] for each in facts["segments"]], [0, late.total_seconds()])


def test_a_named_dataset_outweighs_metadata_only(info, tmp_path):
    path = by_hand(tmp_path, bytes(200), dataset="a.sigmf-data", metadata_only=True)
    assert info(path)["samples"] == 100


def test_two_recordings_in_an_archive_may_share_a_dataset(info, tmp_path):
    meta = by_hand(tmp_path, bytes(200), dataset="a.sigmf-data")
    with tarfile.open(tmp_path / "both.sigmf.gz", "w:gz") as archive:
        archive.add(tmp_path / "a.sigmf-data", "a.sigmf-data")
        for name in "ab":
            archive.add(meta, f"{name}.sigmf-meta")
    assert len(info(tmp_path / "both.sigmf.gz")["beams"]) == 2


def guppi(folder, *blocks, **cards):
    path = folder / "a.raw"
    path.write_bytes(b"".join(guppi_block(bytes(1024), PKTIDX=at, **cards) for at in blocks))
    return path


@pytest.mark.parametrize(
    ("text", "card", "ra_deg"),
    [("'17:30:00'", 0, 262.5), ("17.5", 262.5, 262.5), ("262.5", 0, 262.5), ("17.5", 17.5, 17.5)],
)
def test_guppi_right_ascension(info, tmp_path, text, card, ra_deg):
    assert info(guppi(tmp_path, 0, RA_STR=text, RA=card))["beams"][0]["ra_deg"] == ra_deg


def test_guppi_packets_count_from_pktstart(info, tmp_path):
    first = 10**14
    facts = info(guppi(tmp_path, first + 4, first + 8, PKTSTART=first))
    assert facts["start_time"] == "2023-02-25T01:00:00.128Z"


def test_two_bit_guppi_counts_packets_of_eight_bits(info, tmp_path):
    facts = info(guppi(tmp_path, 0, 16, 48, NBITS=2, PKTSIZE=256))
    assert_allclose([each["time_s"] for each in facts["segments"]], [0, 3 * 0.512])
    assert facts["band_hz"] == [1419_999_000, 1420_001_000]


def test_lower_sideband_audio_lies_below_the_dial(read, refusal, tmp_path):
    path = tmp_path / "audio_7MHz.wav"
    wavfile.write(path, 8000, (999 * np.cos(2 * np.pi * 700 / 8000 * np.arange(8000))).astype("i2"))
    got = read(path, "--datatype", "ri16", "--lower-sideband")
    peak_hz = np.abs(np.fft.rfft(got.data.ravel().real)).argmax()
    assert got.center_frequency_hz[0] + peak_hz == 7e6 - 700
    assert got.band_hz == [7e6 - 4000, 7e6]
    assert "--lower-sideband" in refusal(path, "--datatype", "ri16", "--swap-iq")
