#!/usr/bin/env python3
"""Measures the filterbank search's false alarms, and its loss against an exact matched filter.

Each file is one coarse channel of Green Bank's finest product, searched to ±10 Hz/s. The exact
filter sees the same noise and tones without the bandpass, and knows the noise's level.
"""

import argparse
import csv
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
from scipy import special, stats

Floats = npt.NDArray[np.float64]

CHANNELS = 2**20
CHANNEL_HZ = 187.5e6 / 2**26
ROWS = 16
ROW_S = 51 / CHANNEL_HZ
ADDS = 102
CENTER_HZ = 1420e6
ROW_PLACES = np.arange(ROWS) - (ROWS - 1) / 2
DRIFTS_HZ_S = [0, 0.1, 1, 4, 10]
# Strengths are spread evenly over these shares of what a tone needs on its own track.
WEAKEST, STRONGEST = 0.4, 1.7


@dataclass(frozen=True)
class Tone:
    group: str
    channel: float  # at the middle time; frequency falls with it
    slope: float  # channels a row
    share: float


def weights_of(channels: Floats, middles: Floats, slope: float) -> Floats:
    """The share of a tone's power that an unwindowed FFT puts in each channel."""

    def below(offset: Floats) -> Floats:
        return np.asarray(
            special.sici(2 * np.pi * offset)[0] / np.pi - offset * np.sinc(offset) ** 2
        )

    half = max(abs(slope), 1e-3) / 2
    return (below(channels - middles + half) - below(channels - middles - half)) / (2 * half)


def channels_near(tone: Tone) -> Floats:
    reach = int(abs(tone.slope) * 0.75) + 5
    middles = np.round(tone.channel + tone.slope * ROW_PLACES)
    return np.asarray(middles[:, None] + np.arange(-reach, reach + 1))


def needed_excess(weights: Floats, score: float) -> float:
    """Of the weighted sum, for noise to reach it with a chance of exp(-score)."""
    squares, cubes = np.sum(weights**2), np.sum(weights**3)
    shape = ADDS * squares**3 / cubes**2
    return float((stats.gamma.isf(np.exp(-score), shape) - shape) * np.sqrt(squares / ADDS / shape))


def cn0_hz_of(tone: Tone, score: float) -> float:
    middles = tone.channel + tone.slope * ROW_PLACES[:, None]
    weights = weights_of(channels_near(tone), middles, tone.slope)
    return tone.share * CHANNEL_HZ * needed_excess(weights, score) / float(np.sum(weights**2))


def exact_filter_finds(tone: Tone, power: npt.NDArray[np.float32], score: float) -> bool:
    """On any track of a fine grid about the true one."""
    channels = channels_near(tone)
    excess = np.take_along_axis(power, channels.astype(int), axis=1) - 1
    steps = np.linspace(-1, 1, 7) * (0.3 + 0.1 * abs(tone.slope))
    tracks = []
    for tilt in steps * 3 / ROWS:
        middles = tone.channel + (tone.slope + tilt) * ROW_PLACES[:, None]
        tracks += list(weights_of(channels, middles + steps[:, None, None] / 2, tone.slope + tilt))
    best = max(tracks, key=lambda weights: np.sum(weights * excess) / np.linalg.norm(weights))
    return bool(np.sum(best * excess) > needed_excess(best, score))


def deal_tones(dice: np.random.Generator) -> list[Tone]:
    places = [(f"{drift} Hz/s", drift) for drift in DRIFTS_HZ_S] * 50
    middles = list(np.linspace(0.03, 0.97, len(places)) * CHANNELS)
    for edge in np.linspace(200, 0.02 * CHANNELS, 25):
        places += [("1 Hz/s, in the outer 2% of the band", 1)] * 2
        middles += [edge, CHANNELS - edge]
    return [
        Tone(
            group,
            middle + dice.random(),
            dice.choice([-1, 1]) * drift * dice.uniform(0.97, 1) * ROW_S / CHANNEL_HZ,
            dice.uniform(WEAKEST, STRONGEST),
        )
        for (group, drift), middle in zip(places, middles, strict=True)
    ]


def frequency_hz_of(channel: float) -> float:
    return CENTER_HZ - (channel - CHANNELS // 2) * CHANNEL_HZ


def lies_on(row: dict[str, str], tone: Tone) -> bool:
    off_hz = abs(float(row["frequency_hz"]) - frequency_hz_of(tone.channel))
    off_hz += abs(float(row["drift_hz_s"]) * ROW_S + tone.slope * CHANNEL_HZ) * ROWS / 2
    return off_hz < (3 + 2 * abs(tone.slope)) * CHANNEL_HZ


@dataclass(frozen=True)
class Bench:
    program: Path
    folder: Path

    def run(self, *words: str | Path) -> None:
        subprocess.run([self.program, *words, "--force"], check=True, capture_output=True)

    def simulate(self, scene: str) -> Path:
        (self.folder / "scene.toml").write_text(scene)
        self.run("simulate", self.folder / "scene.toml", "-o", self.folder / "scan.fil")
        return self.folder / "scan.fil"

    def candidates(self, scene: str, score: float) -> list[dict[str, str]]:
        found, sifted = self.folder / "found.h5", self.folder / "sifted.csv"
        self.run("search", self.simulate(scene), "-o", found, "--set", f"carrier_thresh={score}")
        self.run("sift", found, "-o", sifted)
        with sifted.open() as file:
            return list(csv.DictReader(file))


def count_false_alarms(bench: Bench, dice: np.random.Generator, files: int) -> float:
    """Returns the score that noise of 102 spectra passed once a file."""
    print("spectra  candidates a file with false_alarms under 1, 10 and 100")
    for adds, noise in [
        (
            1,
            f"polarizations = 1\n[filterbank]\nspectra = 1\nresolution_hz = {CHANNEL_HZ / 51**0.5}",
        ),
        (ADDS, "[filterbank]"),
    ]:
        scenes = [f"seed = {dice.integers(2**48)}\n{noise}" for _ in range(files)]
        rows = [row for scene in scenes for row in bench.candidates(scene, 14)]
        alarms = np.array([float(row["false_alarms"]) for row in rows])
        print(f"{adds:7}", *(f"{np.sum(alarms < most) / files:7.1f}" for most in (1, 10, 100)))
    return sorted(float(row["score"]) for row in rows)[-files]


def compare_with_exact(bench: Bench, dice: np.random.Generator, files: int, score: float) -> None:
    found = defaultdict(list)
    for _ in range(files):
        tones = deal_tones(dice)
        head = f"seed = {dice.integers(2**48)}\ncenter_frequency_hz = {CENTER_HZ}\n[filterbank]\n"
        signals = "".join(
            f"[[signal]]\nkind = 'tone'\ncn0_hz = {cn0_hz_of(tone, score)}\n"
            f"frequency_hz = {frequency_hz_of(tone.channel - tone.slope * ROWS / 2)}\n"
            f"drift_hz_s = {-tone.slope * CHANNEL_HZ / ROW_S}\n"
            for tone in tones
        )
        rows = bench.candidates(head + signals, score)
        flat = bench.simulate(head + "bandpass = false\ndc_spike = false\n" + signals)
        header_bytes = flat.stat().st_size - 4 * ROWS * CHANNELS
        power = np.fromfile(flat, np.float32, offset=header_bytes).reshape(ROWS, CHANNELS)
        for tone in tones:
            ours = any(lies_on(row, tone) for row in rows)
            found[tone.group].append((ours, exact_filter_finds(tone, power, score)))
    print(
        f"\nthe strength for half of the tones over the exact filter's, at a score of {score:.2f}"
    )
    for group, pairs in found.items():
        # With strengths spread evenly, the share that is missed places the curve's middle.
        ours, exact = WEAKEST + (STRONGEST - WEAKEST) * (1 - np.mean(pairs, axis=0))
        print(f"{ours / exact:6.3f}  {group}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", type=Path, default=Path("build/multibeam"))
    options = parser.parse_args()
    dice = np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.program, Path(folder))
        score = count_false_alarms(bench, dice, options.files)
        compare_with_exact(bench, dice, options.files, score)


if __name__ == "__main__":
    main()
