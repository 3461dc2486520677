"""The search against docs/algorithm.md, written out in NumPy and float64. It needs no data."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

RATE_HZ, CENTER_HZ, SAMPLES = 8192.0, 1420e6, 1 << 16
CHUNK, BOXCAR, LENGTH = 16384, 512, 2048
DRIFT_STEP_HZ_S = 0.5 * (RATE_HZ / LENGTH) ** 2
SPIKE_THRESH = 11
TIME_S = np.arange(SAMPLES) / RATE_HZ
SETTINGS = {
    "fft_lengths": LENGTH,
    "max_drift_hz_s": 2 * DRIFT_STEP_HZ_S,
    "bsmooth_chunk_size": CHUNK,
    "bsmooth_boxcar_length": BOXCAR,
    "spike_thresh": SPIKE_THRESH,
    "strong_line_thresh": 0,
    "merge": "false",
}
TONE_HZ, TONE_DRIFT_HZ_S = -1200, DRIFT_STEP_HZ_S


@pytest.fixture(scope="module")
def samples():
    """Noise under a sloping passband, and a tone."""
    noise = np.random.default_rng(3).normal(size=(SAMPLES, 2)) @ [1, 1j]
    tone = 0.08 * np.exp(2j * np.pi * TIME_S * (TONE_HZ + TONE_DRIFT_HZ_S * TIME_S / 2))
    return (noise + 0.4j * np.roll(noise, 1) + tone).astype(np.complex64)


@pytest.fixture(scope="module")
def found(run, samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    with h5py.File(folder / "scan.h5", "w") as file:
        file["samples"] = samples
        file.attrs.update(sample_rate_hz=RATE_HZ, center_frequency_hz=CENTER_HZ)
    settings = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    run("search", folder / "scan.h5", "-o", folder / "found.csv", *settings)
    return pd.read_csv(folder / "found.csv")


def flattened(samples):
    bins = np.fft.fftshift(np.fft.fft(samples.astype(np.complex128).reshape(-1, CHUNK)), axes=1)
    total = np.pad(np.cumsum(np.abs(bins) ** 2, axis=1), [(0, 0), (1, 0)])
    first = np.clip(np.arange(CHUNK) - BOXCAR // 2 + 1, 0, CHUNK - BOXCAR)
    level = (total[:, first + BOXCAR] - total[:, first]) / BOXCAR
    return np.fft.ifft(np.fft.ifftshift(bins / np.sqrt(level), axes=1)).ravel()


def power_of_pass(flat, drift_hz_s):
    """By spectrum and bin, over each spectrum's mean."""
    steady = flat * np.exp(-1j * np.pi * drift_hz_s * TIME_S**2)
    power = np.abs(np.fft.fft(steady.reshape(-1, LENGTH))) ** 2
    return power / power.mean(axis=1, keepdims=True)


def test_the_spikes_are_those_of_the_model(samples, found):
    flat = flattened(samples)
    expected = []
    for drift_hz_s in DRIFT_STEP_HZ_S * np.arange(-2, 3):
        power = power_of_pass(flat, drift_hz_s)
        is_peak = (power >= np.roll(power, 1, axis=1)) & (power >= np.roll(power, -1, axis=1))
        for spectrum, place in np.argwhere(is_peak & (power > SPIKE_THRESH)):
            time_s = (spectrum + 0.5) * LENGTH / RATE_HZ
            offset_hz = np.fft.fftfreq(LENGTH, 1 / RATE_HZ)[place] + drift_hz_s * time_s
            expected.append((drift_hz_s, time_s, offset_hz, power[spectrum, place]))
    spikes = found[found.kind == "spike"]
    got = zip(
        spikes.drift_hz_s, spikes.time_s, spikes.frequency_hz - CENTER_HZ, spikes.power, strict=True
    )
    assert len(expected) > 10 and len(spikes) == len(expected)
    assert_allclose(sorted(got), sorted(expected), rtol=1e-4)  # float32, through three transforms


def test_the_carrier_is_the_tone_with_the_power_of_the_model(samples, found):
    power = power_of_pass(flattened(samples), TONE_DRIFT_HZ_S)
    carriers = found[found.kind == "carrier"]
    best = carriers.loc[carriers.power.idxmax()]
    assert best.drift_hz_s == pytest.approx(TONE_DRIFT_HZ_S)
    assert best.frequency_hz == pytest.approx(
        CENTER_HZ + TONE_HZ + TONE_DRIFT_HZ_S * best.time_s, abs=0.01
    )
    # The program divides by the block's mean, and the model by each spectrum's.
    assert best.power == pytest.approx(power[:, round(TONE_HZ * LENGTH / RATE_HZ)].mean(), rel=5e-3)
