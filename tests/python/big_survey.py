"""Times a survey of many made-up candidates: its index, its queries, and adding a cadence.

python tests/python/big_survey.py build/multibeam FOLDER [--observations 1000]
"""

import argparse
import os
import shutil
import subprocess
import time
from pathlib import Path

import cadence_scenes
import h5py
import numpy as np
from survey_scenes import DAY_S, SEARCH, cadence

CANDIDATES, NODES, NODE_HZ = 10_000, 4, 187.5e6


def made_up_rows(model, number, random):
    """One in a hundred is clean, and nine in ten lie in a tenth of the band."""
    rows, order = np.resize(model, CANDIDATES), np.arange(CANDIDATES)
    busy_hz = 9e6 * random.integers(0, 20, CANDIDATES) + random.uniform(0, 1e6, CANDIDATES)
    anywhere_hz = random.uniform(0, NODE_HZ, CANDIDATES)
    offset_hz = np.where(random.random(CANDIDATES) < 0.9, busy_hz, anywhere_hz)
    rows["frequency_hz"] = 1.1e9 + NODE_HZ * (number % NODES) + offset_hz
    rows["barycentric_frequency_hz"] = rows["frequency_hz"] + random.uniform(-1e5, 1e5)
    rows["drift_hz_s"] = rows["barycentric_drift_hz_s"] = random.normal(0, 0.3, CANDIDATES)
    rows["rank"] = order + 1
    rows["flags"] = np.where(order < 100, b"", b"off_source")
    rows["significance"] = np.where((order > 5) & (order < 100), -1, 50)
    rows["false_alarms"] = 10.0 ** -rows["significance"]
    rows["id"] = np.char.add(f"{number:05}".encode(), order.astype("S5"))
    target = number // NODES
    rows["ra_deg"], rows["dec_deg"] = target * 37 % 360, target * 7.3 % 120 - 40
    return rows


def fill(store):
    random = np.random.default_rng(1)
    for number, path in enumerate(sorted((store / "observations").glob("*.h5"))):
        with h5py.File(path, "r+") as file:
            rows = made_up_rows(file["candidates"][:1], number, random)
            file["candidates"].resize(rows.shape)
            file["candidates"][:] = rows
    (store / "index.sqlite").unlink()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--observations", type=int, default=1000)
    given = parser.parse_args()
    given.folder.mkdir(parents=True)
    store = given.folder / "survey"

    def timed(label, *command):
        started = time.perf_counter()
        process = subprocess.Popen([given.program, *command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        print(f"{label}: {time.perf_counter() - started:.2f} s, {usage.ru_maxrss >> 10} MiB")

    for day in range(given.observations):
        cadence(given.folder / "data", day * DAY_S, f"star {day // NODES}", 5)
    timed("small cadences", "survey", given.folder / "data", *SEARCH, "-o", store)
    shutil.rmtree(given.folder / "data")
    fill(store)
    timed("the index", "list", store, "--target", "none")
    for query in (
        ["--frequency", "1109:1109.01MHz", "--all"],
        ["--frequency", "1100:1200MHz"],
        ["--target", "star 7"],
        ["--target", "star 7", "--all"],
        ["--near", "259,11.1,1"],
        ["--targets"],
        ["--occupied"],
    ):
        timed(" ".join(query), "list", store, *query)
    cadence_scenes.write_cadence(given.folder, seed=1, coarse=4, jobs=2)
    files = list(given.folder.glob("scan*.h5"))
    for name in ("empty", "survey"):
        timed(f"a cadence into {name}", "survey", *files, *SEARCH, "-o", given.folder / name)
    timed("a verdict", "mark", store, "000010", "--verdict", "follow_up")
    timed("the report", "report", store, "-o", given.folder / "survey.html")


if __name__ == "__main__":
    main()
