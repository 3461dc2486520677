"""A survey of small filterbanks under random names, with scans missing, repeated and cut short.

python tests/python/survey_scenes.py build/multibeam FOLDER [--cadences 1700] [--seed 1]
"""

import argparse
import shutil
import struct
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

CHANNELS, ROWS, CHANNEL_HZ, ROW_S, SCAN_S, MJD = 4096, 16, 2.79, 18.25, 318, 60000.0
SEARCH = ["--max-drift", "1", "--device", "cpu"]
TONE_HZ, DAY_S = 1420.005e6, 86400
FAULTS = (None, None, None, "missing", "repeated", "short")


def header_of(**cards):
    def text(words):
        return struct.pack("i", len(words.encode())) + words.encode()

    def cell(value):
        if isinstance(value, str):
            return text(value)
        return struct.pack("i" if isinstance(value, int) else "d", value)

    body = b"".join(text(key) + cell(value) for key, value in cards.items())
    return text("HEADER_START") + body + text("HEADER_END")


def write_scan(path, start_s, name, place, tones, first_hz=1420e6, rows=ROWS, seed=0):
    """`place` is whole hours and degrees. `tones` are (Hz at this scan's start, Hz/s)."""
    power = np.random.default_rng([seed, int(start_s)]).standard_gamma(102, (ROWS, CHANNELS))
    times_s = (np.arange(ROWS * 8) + 0.5) * ROW_S / 8
    for start_hz, drift_hz_s in tones:
        channels = np.round((start_hz + drift_hz_s * times_s - first_hz) / CHANNEL_HZ).astype(int)
        np.add.at(power, (np.arange(ROWS * 8) // 8, channels), 25)
    header = header_of(
        source_name=name,
        telescope_id=6,
        src_raj=1e4 * place[0],
        src_dej=1e4 * place[1],
        tstart=MJD + start_s / 86400,
        tsamp=ROW_S,
        fch1=first_hz / 1e6,
        foff=CHANNEL_HZ / 1e6,
        nchans=CHANNELS,
        nifs=1,
        nbits=32,
        data_type=1,
    )
    path.write_bytes(header + power[:rows].astype("f4").tobytes())
    return path


def cadence(
    folder, start_s, name, hour, tone_hz=TONE_HZ, scans=range(6), local=False, drift_hz_s=0.2
):
    folder.mkdir(exist_ok=True)
    return [
        write_scan(
            folder / f"{start_s}_{scan}.fil",
            start_s + SCAN_S * scan,
            f"beside {name}" if scan % 2 else name,
            (hour, 20 + 2 * (scan % 2)),
            [(tone_hz + drift_hz_s * SCAN_S * scan, drift_hz_s)]
            * (local or scan % 2 == 0)
            * (scan // 2 + 1),
        )
        for scan in scans
    ]


@dataclass
class Cadence:
    target: str
    fault: str | None
    first_hz: float
    start_s: float
    tone_hz: float  # at that time
    drift_hz_s: float
    files: list[Path]  # without its repeats


def write_survey(folder, cadences, seed):
    """One cadence follows another with no pause, in two bands. Each has one sky tone."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)

    def new_path():
        return folder / f"{random.integers(1 << 62):016x}.fil"

    written = []
    for number in range(cadences):
        visit, band = divmod(number, 2)
        first_hz = 1420e6 + 1e6 * band + 1e7 * (visit // 20)
        hour, degree = visit % 23 + 1, 7 * (visit % 11) + 1
        tone_hz = first_hz + random.uniform(2500, 9000)
        drift_hz_s = random.uniform(0.1, 0.7) * random.choice([-1, 1])
        fault = FAULTS[random.integers(len(FAULTS))]
        start_s = SCAN_S * 6 * visit
        cadence = Cadence(f"star {visit}", fault, first_hz, start_s, tone_hz, drift_hz_s, [])
        spoiled = random.integers(6)
        for scan, step in enumerate([0, 1, 0, 2, 0, 3] if visit % 3 else [0, 1] * 3):
            fault = cadence.fault if scan == spoiled else None
            if fault == "missing":
                continue
            tones = [(first_hz + 600, 0.05)]
            tones += [(tone_hz + drift_hz_s * SCAN_S * scan, drift_hz_s)] * (step == 0)
            path = write_scan(
                new_path(),
                start_s + SCAN_S * scan,
                f"near {visit} {step}" if step else cadence.target,
                (hour, degree + step),
                tones,
                first_hz,
                9 if fault == "short" else ROWS,
                number,
            )
            cadence.files.append(path)
            if fault == "repeated":
                shutil.copy(path, new_path())
        written.append(cadence)
    return written


def score(cadences, observations, shortlist):
    counts = Counter()
    for cadence in cadences:
        own = observations[
            (observations.target == cadence.target)
            & ((observations.low_hz - cadence.first_hz).abs() < 10)
        ]
        time_s = (shortlist.mjd - MJD) * DAY_S - cadence.start_s
        miss_hz = shortlist.frequency_hz - cadence.tone_hz - cadence.drift_hz_s * time_s
        tones = shortlist[
            shortlist.observation.isin(own.observation)
            & (miss_hz.abs() < 100)
            & ((shortlist.drift_hz_s - cadence.drift_hz_s).abs() < 0.03)
        ]
        counts["grouped rightly"] += (own.on_scans + own.off_scans).tolist() == [len(cadence.files)]
        counts["tone listed once"] += len(tones) == 1
        counts["fault told rightly"] += own.fault.notna().tolist() == [
            cadence.fault in ("missing", "short")
        ]
    return dict(counts) | {"others listed": len(shortlist) - counts["tone listed once"]}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cadences", type=int, default=1700)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    data, store = given.folder / "data", given.folder / "survey"
    cadences = write_survey(data, given.cadences, given.seed)

    def timed(*command):
        started = time.perf_counter()
        subprocess.run([given.program, *command], check=True, capture_output=True)
        return round(time.perf_counter() - started, 1)

    survey = ["survey", data, "--max-drift", "1", "-o", store]
    seconds = [timed(*survey, "--dry-run"), timed(*survey), timed(*survey)]
    tables = [given.folder / name for name in ("observations.csv", "shortlist.csv")]
    timed("list", store, "--observations", "-o", tables[0])
    timed("list", store, "-o", tables[1])
    print(len(list(data.iterdir())), "files; seconds to group, to run and to run again:", seconds)
    print(score(cadences, *map(pd.read_csv, tables)))


if __name__ == "__main__":
    main()
