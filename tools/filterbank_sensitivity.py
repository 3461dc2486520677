#!/usr/bin/env python3
"""Measures the filterbank search's false alarms, and its loss against an exact matched filter.

The data is made here, with Green Bank's bandpass and DC spike, and searched with the defaults. The
exact filter sees the same noise and lines without the bandpass, and knows the noise's level. A seed
gives the same noise and lines to any program.
"""

import argparse
import csv
import json
import math
import struct
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import numpy.typing as npt
from scipy import fft, special, stats

Floats = npt.NDArray[np.float64]
Pixels = npt.NDArray[np.float32]
Row = dict[str, str]

COARSE_HZ = 187.5e6 / 64
TOP_HZ = 1421e6


@dataclass(frozen=True)
class Product:
    name: str
    coarse_channels: int
    channels_per_coarse: int
    rows: int
    spectra: int  # in a pixel
    polarizations: int = 2

    @property
    def channels(self) -> int:
        return self.coarse_channels * self.channels_per_coarse

    @property
    def channel_hz(self) -> float:
        return COARSE_HZ / self.channels_per_coarse

    @property
    def row_s(self) -> float:
        return self.spectra / self.polarizations / self.channel_hz

    @cached_property
    def gains(self) -> Pixels:
        """Of a polyphase filter of 12 taps with a Hamming window, and its nearest alias."""
        times = np.linspace(-6, 6, 12 * 32 + 1)
        taps = np.sinc(times) * np.hamming(len(times))
        offsets = np.linspace(0, 1, 2049)
        response = (np.cos(2 * np.pi * np.outer(offsets, times)) @ taps / taps.sum()) ** 2
        places = np.abs(np.arange(self.channels_per_coarse) / self.channels_per_coarse - 0.5)
        gains = np.interp(places, offsets, response + response[::-1])
        gains[self.channels_per_coarse // 2] *= 20
        return np.tile(gains, self.coarse_channels).astype(np.float32)

    def noise(self, dice: np.random.Generator) -> Pixels:
        power = dice.standard_gamma(self.spectra, (self.rows, self.channels), dtype=np.float32)
        power /= self.spectra
        return power

    def header(self) -> bytes:
        def text(value: str) -> bytes:
            return struct.pack("<i", len(value)) + value.encode()

        whole = {"data_type": 1, "nchans": self.channels, "nbits": 32, "nifs": 1}
        real = {
            "fch1": TOP_HZ / 1e6,
            "foff": -self.channel_hz / 1e6,
            "tstart": 61000,
            "tsamp": self.row_s,
        }
        fields = [text(key) + struct.pack("<i", value) for key, value in whole.items()]
        fields += [text(key) + struct.pack("<d", value) for key, value in real.items()]
        return b"".join([text("HEADER_START"), *fields, text("HEADER_END")])


FINE = Product("fine", 1, 2**20, 16, 102)
MIDDLE = Product("middle", 64, 1024, 279, 6144)
SINGLE = Product("fine, one spectrum", 1, 2**20, 16, 1, polarizations=1)

ROW_PLACES = np.arange(FINE.rows)[:, None] - (FINE.rows - 1) / 2
TONE_DRIFTS_HZ_S = [0, 0.1, 1, 4, 10]
LINE_DRIFTS_HZ_S = [0.1, 1]
WIDTHS_HZ = [10, 30, 100, 1000, 10_000]
PROFILES = ["gaussian", "lorentzian", "flat"]
LEAST_SLOT_CHANNELS = 4096
WIDTHS_APART = 40
# Strengths are in units of what the exact filter needs half of the time.
WEAKEST, STRONGEST = 0.4, 2.5
HALVINGS = 5
STRONG = [5, 50]


@dataclass(frozen=True)
class Bench:
    program: Path
    folder: Path

    def run(self, *words: str | Path) -> None:
        subprocess.run([self.program, *words, "--force"], check=True, capture_output=True)

    def write(self, product: Product, power: Pixels) -> None:
        with (self.folder / "scan.fil").open("wb") as file:
            file.write(product.header())
            for row in power:
                file.write((row * product.gains).astype("<f4", copy=False).data)

    def rows_of(self, *words: str | Path, output: str) -> list[Row]:
        self.run(*words, "-o", self.folder / output)
        with (self.folder / output).open() as file:
            return list(csv.DictReader(file))

    def search(self, *options: str) -> list[Row]:
        return self.rows_of("search", self.folder / "scan.fil", *options, output="found.csv")

    def false_alarms(self, score: float) -> Floats:
        self.search("--set", f"carrier_thresh={score}")
        rows = self.rows_of("sift", self.folder / "found.csv", output="sifted.csv")
        return np.array([float(row["false_alarms"]) for row in rows])

    @cached_property
    def default_score(self) -> float:
        small = Product("small", 1, 1024, 16, 102)
        self.write(small, small.noise(np.random.default_rng(0)))
        self.search()
        record = json.loads((self.folder / "found.csv.json").read_text())
        return float(record["settings"]["carrier_thresh"])


@dataclass(frozen=True)
class Line:
    """Each has a slot of the band to itself."""

    group: str
    first: int  # channel of its slot
    channels: int
    middle: float  # in its slot, at the middle time; frequency falls with it
    slope: float  # channels a row
    width_hz: float
    profile: str

    def shares(self) -> Pixels:
        """Of its power in each pixel of its slot, as an unwindowed FFT spreads it."""
        lags = np.arange(self.channels // 2 + 1) / self.channels
        if self.width_hz > 0 and self.profile != "flat":
            lags = lags[lags * self.width_hz / FINE.channel_hz < 8]  # nothing is left beyond
        middles = self.middle + self.slope * ROW_PLACES

        def correlation(lag: Floats) -> npt.NDArray[np.complex128]:
            cycles = np.abs(lag) * self.width_hz / FINE.channel_hz
            if self.profile == "flat":
                own = np.sinc(cycles)
            elif self.profile == "lorentzian":
                own = np.exp(-np.pi * cycles)
            else:
                own = np.exp(-((np.pi * cycles) ** 2) / (4 * np.log(2)))
            envelope = own * np.sinc(self.slope * lag) * (1 - np.abs(lag))
            return np.asarray(envelope * np.exp(-2j * np.pi * middles * lag))

        # Whole channels cannot tell a lag from one that is a spectrum shorter.
        spectra = fft.irfft(correlation(lags) + correlation(lags - 1), self.channels)
        return np.asarray(np.maximum(spectra, 0), np.float32)

    def off_hz(self, row: Row) -> float:
        """How far a row's middle lies from the line."""
        since_s = float(row["time_s"]) - FINE.rows * FINE.row_s / 2
        channel = self.first + self.middle + self.slope * since_s / FINE.row_s
        return abs(float(row["frequency_hz"]) - (TOP_HZ - channel * FINE.channel_hz))

    def is_found_by(self, row: Row) -> bool:
        tilt_hz = abs(float(row["drift_hz_s"]) * FINE.row_s + self.slope * FINE.channel_hz)
        most_hz = (3 + 2 * abs(self.slope)) * FINE.channel_hz + 2 * self.width_hz
        return self.off_hz(row) + tilt_hz * FINE.rows / 2 < most_hz

    def is_near(self, row: Row) -> bool:
        return self.off_hz(row) < 5 * self.width_hz + abs(self.slope) * FINE.rows * FINE.channel_hz


def tone_shares(channels: Floats, middles: Floats, slope: float) -> Floats:
    """As Line.shares() for a tone, but in any few channels."""

    def below(offset: Floats) -> Floats:
        return np.asarray(
            special.sici(2 * np.pi * offset)[0] / np.pi - offset * np.sinc(offset) ** 2
        )

    half = max(abs(slope), 1e-3) / 2
    return (below(channels - middles + half) - below(channels - middles - half)) / (2 * half)


def dot(weights: Floats | Pixels, values: Floats | Pixels) -> float:
    return float(np.sum(weights * values, dtype=np.float64))


def needed_excess(weights: Floats | Pixels, score: float) -> float:
    """Of the weighted sum, for noise to reach it with a chance of exp(-score)."""
    squares, cubes = dot(weights, weights), dot(weights, weights * weights)
    shape = FINE.spectra * squares**3 / cubes**2
    excess = special.gammainccinv(shape, np.exp(-score)) - shape
    return float(excess * np.sqrt(squares / FINE.spectra / shape))


class Trial:
    """A line in its noise. Its pixels are noise + strength * body + sqrt(strength) * beat."""

    def __init__(self, line: Line, noise: Pixels, score: float, dice: np.random.Generator) -> None:
        self.line, self.score = line, score
        self.slot = np.s_[:, line.first : line.first + line.channels]
        self.noise = noise[self.slot]
        shares = line.shares()
        self.body = shares * (needed_excess(shares, score) / dot(shares, shares))
        self.beat: Pixels | None = None
        if line.width_hz > 0:
            self.body *= self.noise  # it is noise itself, so the sum scatters as noise does
        else:
            normals = dice.standard_normal(shares.shape, dtype=np.float32)
            self.beat = np.sqrt(2 / FINE.spectra * self.noise * self.body) * normals
        self.exact_strength = self.strength_for(shares, np.s_[:, :])

    def draw(self, power: Pixels, strength: float) -> None:
        pixels = power[self.slot]
        np.multiply(self.body, strength, out=pixels)
        pixels += self.noise
        if self.beat is not None:
            pixels += math.sqrt(strength) * self.beat

    def strength_for(
        self, weights: Floats | Pixels, part: tuple[slice | npt.NDArray[np.int64], ...]
    ) -> float:
        """At which this filter reaches the threshold."""
        lacking = max(needed_excess(weights, self.score) - dot(weights, self.noise[part] - 1), 0)
        body = dot(weights, self.body[part])
        beat = 0 if self.beat is None else dot(weights, self.beat[part])
        return ((math.sqrt(beat**2 + 4 * body * lacking) - beat) / (2 * body)) ** 2

    def nearby_strength(self) -> float:
        """For the exact filter of a tone, on any track of a fine grid about the true one."""
        middle, slope = self.line.middle, self.line.slope
        reach = int(abs(slope) * 0.75) + 5
        channels = np.round(middle + slope * ROW_PLACES) + np.arange(-reach, reach + 1)
        part = (np.arange(FINE.rows)[:, None], channels.astype(np.int64))
        steps = np.linspace(-1, 1, 7) * (0.3 + 0.1 * abs(slope))
        return min(
            self.strength_for(weights, part)
            for tilted in slope + steps * 3 / FINE.rows
            for weights in tone_shares(
                channels, middle + tilted * ROW_PLACES + steps[:, None, None] / 2, tilted
            )
        )


class Scan:
    """One file of lines, whose noise stays the same as their strengths change."""

    def __init__(self, bench: Bench, lines: list[Line], dice: np.random.Generator) -> None:
        self.bench = bench
        noise = FINE.noise(dice)
        self.trials = [Trial(line, noise, bench.default_score, dice) for line in lines]
        self.power = noise.copy()

    def search(self, strengths: Floats) -> Iterator[tuple[Line, list[Row]]]:
        """Each line, and the rows in its slot."""
        for trial, strength in zip(self.trials, strengths, strict=True):
            trial.draw(self.power, float(strength))
        self.bench.write(FINE, self.power)
        rows = self.bench.search()
        channels = np.array([TOP_HZ - float(row["frequency_hz"]) for row in rows]) / FINE.channel_hz
        for trial in self.trials:
            places = channels - trial.line.first
            inside = np.flatnonzero((places >= 0) & (places < trial.line.channels))
            yield trial.line, [rows[index] for index in inside]

    def least_strengths(self) -> Floats:
        """At which each line is found, by halving all their ranges at once."""
        low, high = np.full(len(self.trials), WEAKEST), np.full(len(self.trials), STRONGEST)
        for _ in range(HALVINGS):
            middle = np.sqrt(low * high)
            found = [any(map(line.is_found_by, rows)) for line, rows in self.search(middle)]
            low, high = np.where(found, low, middle), np.where(found, middle, high)
        return np.where(high < STRONGEST, np.sqrt(low * high), np.inf)


def half_way(strengths: Sequence[float]) -> float:
    """Their median, as the mean of the middle half, which scatters less."""
    return float(stats.trim_mean(strengths, 0.25))


def slot_channels(width_hz: float) -> int:
    apart = math.ceil(WIDTHS_APART * width_hz / FINE.channel_hz) + 2
    return int(fft.next_fast_len(max(apart, LEAST_SLOT_CHANNELS), real=True))


def deal_line(
    dice: np.random.Generator, slot: int, drift_hz_s: float, width_hz: float = 0, profile: str = ""
) -> Line:
    channels = slot_channels(width_hz)
    first = FINE.channels % channels // 2 + slot * channels
    slope = dice.choice([-1, 1]) * drift_hz_s * dice.uniform(0.97, 1) * FINE.row_s / FINE.channel_hz
    group = f"{profile:10} {width_hz:8g} {drift_hz_s:10g}" if profile else f"{drift_hz_s:g} Hz/s"
    # Off the slot's middle, where a search may well cut the band.
    middle = channels * 0.47 + dice.random()
    return Line(group, first, channels, middle, float(slope), width_hz, profile)


def measure_tones(bench: Bench, dice: np.random.Generator, files: int) -> None:
    slots = FINE.channels // slot_channels(0)
    strengths = defaultdict(list)
    for _ in range(files):
        outer = [min(slot, slots - 1 - slot) + 1 < 0.02 * slots for slot in range(slots)]
        drifts_hz_s = np.where(outer, 1, np.resize(TONE_DRIFTS_HZ_S, slots))
        scan = Scan(bench, [deal_line(dice, *each) for each in enumerate(drifts_hz_s)], dice)
        for trial, ours, is_outer in zip(scan.trials, scan.least_strengths(), outer, strict=True):
            group = trial.line.group + (", in the outer 2% of the band" if is_outer else "")
            strengths[group].append((ours, trial.exact_strength, trial.nearby_strength()))
    print(f"Tones: the strength for half, over the exact filter's, at {bench.default_score:g}")
    print("on the true track  on any near it  tones  drift")
    for group in sorted(strengths, key=lambda name: ("," in name, float(name.split()[0]))):
        ours, exact, nearby = map(half_way, zip(*strengths[group], strict=True))
        print(f"{ours / exact:17.3f} {ours / nearby:15.3f} {len(strengths[group]):6}  {group}")


def width_ratio(line: Line, rows: list[Row]) -> float:
    """Of the strongest row; 0 if there is none."""
    strongest = max(rows, key=lambda row: float(row["snr"]), default={})
    return float(strongest.get("width_hz") or 0) / line.width_hz


def measure_lines(
    bench: Bench, dice: np.random.Generator, least_lines: int, width_hz: float
) -> None:
    kinds = [(profile, drift_hz_s) for profile in PROFILES for drift_hz_s in LINE_DRIFTS_HZ_S]
    slots = FINE.channels // slot_channels(width_hz)
    strengths = defaultdict(list)
    strong = defaultdict(list)
    for file in range(math.ceil(least_lines * len(kinds) / slots)):
        dealt = [kinds[(file * slots + slot) % len(kinds)] for slot in range(slots)]
        lines = [
            deal_line(dice, slot, drift_hz_s, width_hz, profile)
            for slot, (profile, drift_hz_s) in enumerate(dealt)
        ]
        scan = Scan(bench, lines, dice)
        for trial, ours in zip(scan.trials, scan.least_strengths(), strict=True):
            strengths[trial.line.group].append((ours, trial.exact_strength))
        for strength in STRONG:
            for line, rows in scan.search(np.full(slots, float(strength))):
                near = list(filter(line.is_near, rows))
                strong[line.group, strength].append((len(near), width_ratio(line, near)))
    for group, pairs in strengths.items():
        ours, exact = map(half_way, zip(*pairs, strict=True))
        text = f"{group} {len(pairs):6} {ours / exact:7.3f}"
        for strength in STRONG:
            counts, ratios = np.transpose(strong[group, strength])
            text += f" | {counts.mean():5.2f} {np.mean(counts == 1):7.0%}"
            text += f" {np.median(ratios):5.2f} {np.mean(abs(ratios - 1) <= 0.25):7.0%}"
        print(text, flush=True)


def count_false_alarms(bench: Bench, dice: np.random.Generator, files: int) -> None:
    limits = [1, 10, 100]
    print("Noise: candidates a file with false_alarms under x, over x (and how many in all)")
    print(f"{'product':18} carrier_thresh", *(f"{f'x = {limit}':>15}" for limit in limits))
    for product in [FINE, MIDDLE, SINGLE]:
        score = 18
        alarms = []
        for file in range(files):
            bench.write(product, product.noise(dice))
            found = bench.false_alarms(score)
            # The threshold must hide no candidate that is to be counted.
            while file == 0 and score > 2 and (len(found) < 50 or found.max() < 1.5 * limits[-1]):
                score -= 1
                found = bench.false_alarms(score)
            alarms += list(found)
        counts = [sum(alarm < limit for alarm in alarms) for limit in limits]
        cells = [f"{n / files / x:.2f} ({n})" for n, x in zip(counts, limits, strict=True)]
        print(f"{product.name:18} {score:14}", *(f"{cell:>15}" for cell in cells), flush=True)


def main() -> None:
    parts = ["noise", "tones", "lines"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--files", type=int, default=12, help="of each kind of noise, and of tones")
    parser.add_argument("--lines", type=int, default=20, help="of each kind, at least")
    parser.add_argument("--widths", nargs="+", type=int, default=WIDTHS_HZ, metavar="HZ")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", type=Path, default=Path("build/multibeam"))
    options = parser.parse_args()

    def dice_for(part: str, *labels: int) -> np.random.Generator:
        return np.random.default_rng([options.seed, parts.index(part), *labels])

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.program.resolve(), Path(folder))
        if "noise" in options.parts:
            count_false_alarms(bench, dice_for("noise"), options.files)
        if "tones" in options.parts:
            measure_tones(bench, dice_for("tones"), options.files)
        if "lines" in options.parts:
            print(
                f"Lines: the strength for half, over the exact filter's, at {bench.default_score:g}"
                f" (inf: above {STRONGEST} for a quarter or more).\n"
                f"Then, at each of {STRONG} times the filter's: rows a line, lines with just one,\n"
                "the median of width_hz over the true width, and lines with that within 25%.\n"
                "profile    width_hz drift_hz_s  lines    half"
                + " |  rows one row width  in 25%"
                * len(STRONG)
            )
            for width_hz in options.widths:
                measure_lines(bench, dice_for("lines", width_hz), options.lines, width_hz)


if __name__ == "__main__":
    main()
