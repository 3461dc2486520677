#!/usr/bin/env python3
"""Measures the share of tones that multibeam and turboSETI recover from the same filterbanks.

Each file is one coarse channel of Green Bank's finest product, with its bandpass and DC spike.
Each threshold is set on files of noise to give one false alarm a file.
Results add up in one JSON file. turboSETI needs turbo-seti, and --plot needs matplotlib.
"""

import argparse
import contextlib
import io
import json
import logging
import random
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from compare import Curve, half_point_hz, plot
from scans import interference

CHANNEL_HZ = 187.5e6 / 2**26
BAND_HZ = 2**20 * CHANNEL_HZ
ROW_S = 51 / CHANNEL_HZ
DURATION_S = 16 * ROW_S
CENTER_HZ = 1420e6
MAX_DRIFT_HZ_S = 10
# turboSETI keeps one hit within 5.5 kHz to either side, so the tones lie 12 kHz apart.
TONES_PER_FILE = 240
# By drift: the weakest C/N0 in Hz, and how many steps of 25% are tried from there.
STRENGTHS = {0: (0.3, 8), 0.1: (0.3, 8), 1: (0.7, 9), 4: (1.3, 11), 10: (2.0, 13)}
LABELS = {"multibeam": "multibeam", "turboseti": "turboSETI"}


@dataclass(frozen=True)
class Tone:
    nominal_drift_hz_s: float
    cn0_hz: float
    frequency_hz: float  # at time 0
    drift_hz_s: float


@dataclass(frozen=True)
class Hit:
    frequency_hz: float  # in the middle of the first row
    drift_hz_s: float
    score: float

    def lies_on(self, tone: Tone) -> bool:
        """Whether both ends agree to a few channels, or to the tone's smear in two rows."""
        early_hz = self.frequency_hz - tone.frequency_hz - tone.drift_hz_s * ROW_S / 2
        late_hz = early_hz + (self.drift_hz_s - tone.drift_hz_s) * (DURATION_S - ROW_S)
        return max(abs(early_hz), abs(late_hz)) <= 4 * CHANNEL_HZ + 2 * abs(tone.drift_hz_s) * ROW_S


def deal_tones(dice: random.Random, count: int) -> list[list[Tone]]:
    """The tones of each file. Each drift is up to 0.2 Hz/s or 10% under its nominal one."""
    points = [
        (drift, round(weakest * 1.25**step, 3))
        for drift, (weakest, steps) in STRENGTHS.items()
        for step in range(steps)
    ] * count
    dice.shuffle(points)
    tones = []
    for index, (nominal, cn0_hz) in enumerate(points):
        drift = dice.choice([-1, 1]) * (nominal - min(0.2, nominal / 10) * dice.random())
        place = (index % TONES_PER_FILE + dice.uniform(0.45, 0.55)) / TONES_PER_FILE
        middle_hz = CENTER_HZ + (place - 0.5) * BAND_HZ
        tones.append(Tone(nominal, cn0_hz, middle_hz - drift * DURATION_S / 2, drift))
    return [tones[first : first + TONES_PER_FILE] for first in range(0, len(tones), TONES_PER_FILE)]


def simulate(program: Path, path: Path, seed: int, tones: list[Tone], interferers: int) -> None:
    lines = [f"seed = {seed}", f"center_frequency_hz = {CENTER_HZ}", "[filterbank]"]
    for tone in tones:
        lines += ["[[signal]]", 'kind = "tone"', f"frequency_hz = {tone.frequency_hz}"]
        lines += [f"drift_hz_s = {tone.drift_hz_s}", f"cn0_hz = {tone.cn0_hz}"]
    lines += interference(seed, interferers, BAND_HZ)
    scene = path.with_suffix(".toml")
    scene.write_text("\n".join(lines) + "\n")
    subprocess.run([program, "simulate", scene, "-o", path], check=True, capture_output=True)


def turbo_seti_hits(path: Path) -> list[Hit]:
    from turbo_seti.find_doppler.find_doppler import FindDoppler

    logging.disable(logging.WARNING)
    with contextlib.redirect_stdout(io.StringIO()):
        # The bandpass inflates its deviation, so that noise stays under an SNR of about 1.6.
        finder = FindDoppler(str(path), MAX_DRIFT_HZ_S, snr=1.2, out_dir=str(path.parent))
        finder.min_drift = -1  # no value that it accepts lets it report a drift of 0
        finder.search()
    lines = path.with_suffix(".dat").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return [Hit(float(row[3]) * 1e6, float(row[1]), float(row[2])) for row in rows]


def multibeam_hits(path: Path, program: Path) -> list[Hit]:
    import h5py

    output = path.with_name("detections.h5")
    command: list[str | Path] = [
        "search",
        path,
        "-o",
        output,
        "--force",
        "--max-drift",
        str(MAX_DRIFT_HZ_S),
    ]
    subprocess.run(
        [program, *command, "--set", "carrier_thresh=17"], check=True, capture_output=True
    )
    with h5py.File(output) as file:
        rows = file["detections"].fields(["start_frequency_hz", "drift_hz_s", "score"])[:]
    return [Hit(start_hz + drift * ROW_S / 2, drift, score) for start_hz, drift, score in rows]


def measure(search: str, options: argparse.Namespace) -> list[Curve]:
    def hits_in(seed: int, tones: list[Tone]) -> list[Hit]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "scan.h5"
            simulate(options.program, path, seed, tones, options.interferers if tones else 0)
            if search == "turboseti":
                return turbo_seti_hits(path)
            return multibeam_hits(path, options.program)

    dice = random.Random(options.seed)
    count = options.noise_files
    noise = [hit.score for _ in range(count) for hit in hits_in(dice.getrandbits(48), [])]
    if len(noise) <= count:
        raise SystemExit(f"{search} gave too few hits in noise to set its threshold")
    threshold = sum(sorted(noise)[-count - 1 :][:2]) / 2
    found: dict[float, dict[float, int]] = defaultdict(lambda: defaultdict(int))
    for tones in deal_tones(dice, options.tones):
        hits = [hit for hit in hits_in(dice.getrandbits(48), tones) if hit.score > threshold]
        for tone in tones:
            found[tone.nominal_drift_hz_s][tone.cn0_hz] += any(hit.lies_on(tone) for hit in hits)
    return [
        Curve(
            search=search,
            detail="",
            drift_hz_s=drift,
            threshold=threshold,
            cn0_hz=sorted(counts),
            recovered=[round(counts[cn0_hz] / options.tones, 3) for cn0_hz in sorted(counts)],
        )
        for drift, counts in sorted(found.items())
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file to add to")
    parser.add_argument("--searches", nargs="*", choices=LABELS, default=list(LABELS))
    parser.add_argument("--tones", type=int, default=48, help="at each point")
    parser.add_argument("--interferers", type=int, default=0, help="in each file with tones")
    parser.add_argument("--noise-files", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", type=Path, default=Path("build/multibeam"))
    parser.add_argument("--plot", type=Path, help="an SVG file for the curves")
    options = parser.parse_args()
    curves: list[Curve] = (
        json.loads(options.results.read_text()) if options.results.exists() else []
    )
    for search in options.searches:
        curves = [curve for curve in curves if curve["search"] != search] + measure(search, options)
        lines = ",\n".join(map(json.dumps, curves))
        options.results.write_text(f"[\n{lines}\n]\n")
    curves.sort(key=lambda curve: (curve["drift_hz_s"], curve["search"]))
    for curve in curves:
        name = LABELS[curve["search"]]
        print(f"{curve['drift_hz_s']:5g} Hz/s  half at {half_point_hz(curve):5.2f} Hz  {name}")
    if options.plot:
        plot(curves, LABELS, ["C0-o", "C1--^"], options.plot)


if __name__ == "__main__":
    main()
