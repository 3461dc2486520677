"""What `search` finds does not depend on the format that the samples came in."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile
from writers import START, START_S, guppi_block, stored, write_digital_rf

RATE_HZ, CENTER_HZ, OFFSET_HZ, DRIFT_HZ_S = 4000, 1_420_000_000, 700, -1.5


@pytest.fixture
def search(run, tmp_path):
    def detections(path, *options):
        run("search", path, "-o", tmp_path / "out.csv", "--force", "--device", "cpu", *options)
        return pd.read_csv(tmp_path / "out.csv")

    return detections


def in_every_format(folder, samples):
    """Yields the arguments that name each copy."""
    with h5py.File(folder / "a.h5", "w") as file:
        file["samples"] = samples
        file.attrs.update(sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ, start_time=START)
    yield [folder / "a.h5"]

    facts = {"core:datatype": "ci16_be", "core:sample_rate": RATE_HZ}
    capture = {"core:sample_start": 0, "core:frequency": CENTER_HZ, "core:datetime": START}
    (folder / "a.sigmf-meta").write_text(json.dumps({"global": facts, "captures": [capture]}))
    (folder / "a.sigmf-data").write_bytes(stored(samples, "ci16_be"))
    yield [folder / "a.sigmf-meta"]

    runs, centers = {0: samples[:, None]}, {0: [CENTER_HZ]}
    yield [write_digital_rf(folder / "channel", runs, rate=(RATE_HZ, 1), centers=centers)]

    wav = folder / f"SDRSharp_20231114_221321Z_{CENTER_HZ}Hz_IQ.wav"
    wavfile.write(wav, RATE_HZ, np.stack([samples.imag, samples.real], -1).astype("i2"))
    yield [wav, "--swap-iq"]

    gqrx = folder / f"gqrx_20231114_221321_{CENTER_HZ}_{RATE_HZ}_fc.raw"
    gqrx.write_bytes(stored(samples, "cf32"))
    yield [gqrx]

    for sense, band in (1, samples), (-1, samples.conj()):
        cards = {"NPOL": 1, "OBSNCHAN": 1, "OBSBW": sense * RATE_HZ / 1e6, "TBIN": 1 / RATE_HZ}
        cards |= {"SYNCTIME": START_S, "PIPERBLK": 1}
        with open(folder / "a.raw", "wb") as file:
            for number, part in enumerate(np.split(band, 4)):
                file.write(guppi_block(stored(part, "ci8"), PKTIDX=number, **cards))
        yield [folder / "a.raw"]


def test_one_drifting_tone_in_every_format_and_in_a_reversed_band(search, counts, tmp_path):
    time_s = np.arange(1 << 16) / RATE_HZ
    tone = 8 * np.exp(2j * np.pi * (OFFSET_HZ + DRIFT_HZ_S / 2 * time_s) * time_s)
    samples = np.round(counts(time_s.size) + tone)
    first, *others = (
        search(*named, "--max-drift", 2) for named in in_every_format(tmp_path, samples)
    )

    carrier = first[first["kind"] == "carrier"].nlargest(1, "power").iloc[0]
    bin_hz = RATE_HZ / carrier["fft_length"]
    assert carrier["start_frequency_hz"] == pytest.approx(CENTER_HZ + OFFSET_HZ, abs=bin_hz)
    assert carrier["drift_hz_s"] == pytest.approx(DRIFT_HZ_S, abs=bin_hz / time_s[-1])
    assert len(others) == 6
    for other in others:
        pd.testing.assert_frame_equal(other, first, check_exact=True)


# Lines measured with NumPy, each with how far it wanders.
@pytest.mark.parametrize(
    "name, lines",
    [
        ("drf_grape", [(14_670_000.505, 0.35), (20_000_000.357, 0.35)]),
        ("drf_westford", [(1_024_599_994.6, 0), (1_024_501_934.1, 2)]),
        ("drf_b210_noise", [(440e6, 0)]),
        ("wav_kiwi_dcf77", [(77_500.0125, 0)]),
        ("sah_fast", [(1_466_674_302.6, 3)]),
    ],
)
def test_real_recordings_and_their_copies_give_their_lines(
    run, search, data_dir, tmp_path, name, lines
):
    path = data_dir / "recordings" / name
    path = path if name.startswith("drf") else next(path.iterdir())
    found = search(path, "--preset", "quick")
    carriers = found[found["kind"] == "carrier"]
    for line_hz, wander_hz in lines:
        distance_hz = (carriers["frequency_hz"] - line_hz).abs()
        assert (distance_hz <= np.maximum(carriers["bandwidth_hz"], wander_hz)).any(), line_hz
    run("convert", path, tmp_path / "copy.h5")
    copy = search(tmp_path / "copy.h5", "--preset", "quick")
    pd.testing.assert_frame_equal(copy, found, check_exact=True)
