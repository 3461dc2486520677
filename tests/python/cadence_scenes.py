"""A Green Bank cadence with many kinds of interference, and sky signals that are not steady tones.

python tests/python/cadence_scenes.py build/multibeam FOLDER [--coarse 64] [--seed 1] [--no-sky]
"""

import argparse
import json
import subprocess
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

SCANS, ROWS, ADDS = 6, 16, 102
CHANNEL_HZ, ROW_S, SCAN_S = 2.7939677238464355, 18.253611008, 318.0
FIRST_HZ, START_MJD = 1400e6, 60500.0
STEPS = 12  # in each row, at which a line's frequency is worked out
# The middle of each step, by scan and row.
TIMES_S = SCAN_S * np.arange(SCANS)[:, None] + ROW_S * (np.arange(ROWS * STEPS) + 0.5) / STEPS
TIMES_S = TIMES_S.reshape(SCANS, ROWS, STEPS)
IS_ON = (np.arange(SCANS) % 2 == 0)[:, None]


class Band:
    """One coarse channel of all scans, as power over the noise."""

    def __init__(self, random, channels):
        self.random, self.channels = random, channels
        self.excess = np.zeros((SCANS, ROWS, channels), np.float32)

    def somewhere_hz(self):
        return self.random.uniform(0.02, 0.98) * self.channels * CHANNEL_HZ

    def between(self, low, high):
        return np.exp(self.random.uniform(np.log(low), np.log(high)))

    def either_way(self, low, high):
        return self.between(low, high) * self.random.choice([-1, 1])

    def sidelobe_sigmas(self):
        """Mostly faint, and changing whenever the dish moves."""
        sigmas = min(10 / self.random.random() ** 1.4, 1e5)
        return sigmas * self.random.lognormal(0, self.random.uniform(0.1, 1), (SCANS, 1))

    def add(self, track_hz, sigmas, width_hz=0.0):
        """`sigmas`, by scan and row, is what a whole scan would show of a line that keeps still."""
        track = np.broadcast_to(track_hz, TIMES_S.shape) / CHANNEL_HZ
        powers = np.broadcast_to(sigmas, (SCANS, ROWS)) / np.sqrt(ADDS * ROWS)
        half_width = width_hz / CHANNEL_HZ / 2
        for scan, row in zip(*np.nonzero(powers), strict=True):
            places = track[scan, row]
            speed = min(np.median(np.abs(np.diff(places))), 40)
            within = (np.arange(int(speed) + 1) + 0.5) / (int(speed) + 1) - 0.5
            places = (places[:, None] + speed * within).ravel()
            reach = 8 + 30 * half_width + min(10 * np.sqrt(powers[scan, row]), 200)
            first = max(int(places.min() - reach), 0)
            end = min(int(places.max() + reach), self.channels)
            apart = np.arange(first, end)[:, None] - places
            if half_width > 0.5:
                shares = half_width / np.pi / (apart**2 + half_width**2)
            else:
                shares = np.sinc(apart) ** 2
            self.excess[scan, row, first : max(first, end)] += powers[scan, row] * shares.mean(1)


def hopper(band):
    """Retuned between scans, and drifting within each."""
    hops_hz = band.random.uniform(-1, 1, (SCANS, 1, 1)) * band.between(30, 700)
    drift_hz = band.either_way(0.03, 0.4) * (TIMES_S % SCAN_S)
    band.add(band.somewhere_hz() + hops_hz + drift_hz, band.sidelobe_sigmas())


def warming_oscillator(band):
    settling_hz = band.either_way(50, 2000) * np.exp(-TIMES_S / band.between(300, 3000))
    band.add(band.somewhere_hz() + settling_hz, band.sidelobe_sigmas())


def keyed_pair(band):
    shift_hz = band.between(20, 900) * band.random.integers(0, 2, (SCANS, ROWS, 1))
    drift_hz = band.either_way(0.01, 0.2) * TIMES_S
    band.add(band.somewhere_hz() + shift_hz + drift_hz, 2 * band.sidelobe_sigmas())


def sawtooth(band):
    period_s = band.between(100, 900)
    phase_s = band.random.uniform(0, period_s)
    sweep_hz = band.either_way(0.1, 2) * ((TIMES_S + phase_s) % period_s)
    band.add(band.somewhere_hz() + sweep_hz, 3 * band.sidelobe_sigmas())


def modulated_carrier(band):
    track_hz = band.somewhere_hz() + band.either_way(0.02, 0.5) * TIMES_S
    sigmas, step_hz = 5 * band.sidelobe_sigmas(), band.between(50, 5000)
    for order in range(-2, 3):
        band.add(track_hz + order * step_hz, sigmas / 6 ** abs(order))


def wide_drifter(band):
    width_hz = band.between(10, 400)
    sigmas = band.sidelobe_sigmas() * np.sqrt(width_hz)
    band.add(band.somewhere_hz() + band.either_way(0.05, 1) * TIMES_S, sigmas, width_hz)


LOCAL = (hopper, warming_oscillator, keyed_pair, sawtooth, modulated_carrier, wide_drifter)


def low_satellite(band):
    """It passes in minutes, and sweeps faster than is searched while it is high."""
    later = (TIMES_S - band.random.uniform(0, SCANS * SCAN_S)) / band.between(60, 200)
    sigmas = band.between(300, 3e4) / (1 + later.mean(2) ** 2)
    band.add(band.somewhere_hz() - band.between(2e3, 2e4) * later / np.hypot(1, later), sigmas)


def caller(band):
    """It transmits for a few minutes."""
    lit = np.abs(TIMES_S.mean(2) - band.random.uniform(0, SCANS * SCAN_S)) < band.between(20, 400)
    track_hz = band.somewhere_hz() + band.either_way(0.02, 1) * TIMES_S
    band.add(track_hz, lit * band.sidelobe_sigmas() * 3, band.random.choice([0, 30]))


def radar(band):
    """Its beam lights a band of some kilohertz in some rows."""
    middle, width = band.somewhere_hz() / CHANNEL_HZ, band.between(300, 3000)
    near = np.arange(max(int(middle - 6 * width), 0), min(int(middle + 6 * width), band.channels))
    levels = band.random.lognormal(-1, 1.5, (SCANS, ROWS)) * (
        band.random.random((SCANS, ROWS)) < 0.2
    )
    band.excess[:, :, near] += levels[:, :, None] * np.sinc((near - middle) / width) ** 2


def clock(band):
    """Products of one oscillator, at even steps, that wander together."""
    walk = np.cumsum(band.random.normal(size=TIMES_S.size)).reshape(TIMES_S.shape)
    shift_hz = 0.2 * walk + band.either_way(0.02, 0.2) * TIMES_S
    step_hz = band.channels * CHANNEL_HZ / band.random.uniform(20, 40)
    for place_hz in np.arange(0.5 * step_hz, band.channels * CHANNEL_HZ, step_hz):
        band.add(place_hz + shift_hz, 3 * band.sidelobe_sigmas())


@dataclass
class SkySignal:
    kind: str
    start_hz: float
    drift_hz_s: float
    width_hz: float
    sigmas: float  # in its best scan

    def is_shown_by(self, rows):
        time_s = (rows.mjd - START_MJD) * 86400
        miss_hz = np.abs(rows.frequency_hz - self.start_hz - self.drift_hz_s * time_s)
        slack_hz = 15 + 10 * abs(self.drift_hz_s) + self.width_hz
        return (miss_hz < slack_hz) & (np.abs(rows.drift_hz_s - self.drift_hz_s) < slack_hz / 100)


def sky_signal(band, kind, place_hz):
    drift_hz_s, sigmas = band.either_way(0.05, 3), band.between(16, 100)
    width_hz = band.between(3, 100) if kind == "wide" else 0.0
    gains = np.ones((SCANS, ROWS))
    if kind == "twinkling":  # strong scintillation, over about a minute
        field = band.random.normal(size=(2, SCANS * ROWS + 2))
        gains = sum(np.convolve(part, np.ones(3), "valid") ** 2 for part in field).reshape(
            SCANS, ROWS
        )
    if kind == "fading":
        gains = np.exp(TIMES_S.mean(2) / band.either_way(400, 1500))
    gains = gains * IS_ON
    noise_channels = max(np.hypot(drift_hz_s * ROW_S, np.pi * width_hz) / CHANNEL_HZ, 1.5)
    strength = sigmas * np.sqrt(noise_channels) * gains / gains.mean(1).max()
    band.add(place_hz + drift_hz_s * TIMES_S, strength, width_hz)
    return SkySignal(kind, place_hz, drift_hz_s, width_hz, sigmas)


def write_coarse_channel(places, seed, channels, sky_signals, index):
    """Of every four, two are quiet, one is full of local lines, and one serves radio users."""
    band = Band(np.random.default_rng([seed, index]), channels)

    def some(count):
        return range(band.random.poisson(count * channels / 2**20))

    for _ in some(120 if index % 4 == 1 else 6):
        LOCAL[band.random.integers(len(LOCAL))](band)
    if index % 8 == 1:
        clock(band)
    for kind, count in ((caller, 150), (low_satellite, 8), (radar, 4)):
        for _ in some(count if index % 4 == 3 else 0):
            kind(band)
    shares = (np.arange(sky_signals) + band.random.uniform(0.25, 0.75, sky_signals)) / max(
        sky_signals, 1
    )
    kinds = band.random.choice(["steady", "wide", "twinkling", "fading"], sky_signals)
    sky = [
        sky_signal(band, str(k), p * channels * CHANNEL_HZ)
        for k, p in zip(kinds, shares, strict=True)
    ]
    for signal in sky:
        signal.start_hz += FIRST_HZ + index * channels * CHANNEL_HZ
    for excess, (path, offset, width) in zip(band.excess, places, strict=True):
        power = (1 + excess) * band.random.standard_gamma(ADDS, excess.shape, np.float32)
        with path.open("r+b") as file:
            for row, pixels in enumerate(power):
                file.seek(offset + 4 * (row * width + index * channels))
                file.write(pixels)
    return sky


def write_cadence(folder, seed, coarse, channels=1 << 20, sky_signals=3, jobs=1):
    """Returns the scans' paths, and the sky signals."""
    paths = [folder / f"scan{scan}.h5" for scan in range(SCANS)]
    places = []
    for scan, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            file.attrs["CLASS"] = "FILTERBANK"
            data = file.create_dataset("data", (ROWS, 1, coarse * channels), "f4")
            data[-1, 0, -1] = 0  # which gives it its place in the file
            places.append((path, data.id.get_offset(), coarse * channels))
            data.attrs.update(
                fch1=FIRST_HZ / 1e6,
                foff=CHANNEL_HZ / 1e6,
                nfpc=channels,
                tsamp=ROW_S,
                tstart=START_MJD + scan * SCAN_S / 86400,
                source_name="ABACAD"[scan],
                src_raj=5.0,
                src_dej=10.0 + 2 * "ABCD".index("ABACAD"[scan]),
            )
    with ProcessPoolExecutor(jobs) as pool:
        write = partial(write_coarse_channel, places, seed, channels, sky_signals)
        return paths, [signal for some in pool.map(write, range(coarse)) for signal in some]


def score(candidates, sky):
    """Of a table of candidates, in which clean ones have no flags."""
    is_sky = np.any(
        [signal.is_shown_by(candidates) for signal in sky] or [False * candidates["rank"]], axis=0
    )
    listed = candidates["flags"].isna() & (candidates.false_alarms < 0.01)
    lost = [signal for signal in sky if not signal.is_shown_by(candidates[listed]).any()]
    return {
        "sky signals kept": len(sky) - len(lost),
        "lost": dict(Counter(signal.kind for signal in lost)),
        "false events": int(np.sum(listed & ~is_sky)),
        "others with false_events under 1 and 10": [
            int(np.sum(~is_sky & (candidates.false_events < limit))) for limit in (1, 10)
        ],
    }


def main():
    parser = argparse.ArgumentParser(description="Other options go to `multibeam search`.")
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--coarse", type=int, default=64)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--no-sky", action="store_true")
    given, search_options = parser.parse_known_args()
    folder = given.folder
    folder.mkdir(parents=True, exist_ok=True)
    paths, sky = write_cadence(
        folder, given.seed, given.coarse, sky_signals=0 if given.no_sky else 3, jobs=given.jobs
    )
    (folder / "sky.json").write_text(json.dumps([asdict(signal) for signal in sky]))
    started = time.perf_counter()
    for command in (
        ["search", *paths, "--max-drift", "4", *search_options, "-o", folder / "found.h5"],
        ["sift", folder / "found.h5", "--cadence", "-o", folder / "candidates.csv"],
    ):
        subprocess.run([given.program, *command, "--force"], check=True, capture_output=True)
    wall_s = round(time.perf_counter() - started, 1)
    print(score(pd.read_csv(folder / "candidates.csv"), sky) | {"wall_s": wall_s})


if __name__ == "__main__":
    main()
