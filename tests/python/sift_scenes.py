"""Scenes that put `sift` to the test. Run it to measure them at full size:

python tests/python/sift_scenes.py build/multibeam beams|scans|kinds|noise|flood|files [--help]
"""

import argparse
import resource
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path

import h5py
import numpy as np

RATE_HZ = 9765.625
CENTER_HZ = 1420e6
BLOCK = 1 << 20
START = datetime(2026, 1, 1, tzinfo=timezone.utc)


@dataclass
class Workshop:
    """Runs the program in one folder."""

    program: Path
    folder: Path
    search_options: list = field(default_factory=list)
    as_filterbanks: bool = False

    def run(self, *arguments):
        command = [str(each) for each in (self.program, *arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    def search(self, name, *options):
        output = f"{name}.found.h5"
        self.run("search", f"{name}.h5", "-o", output, "--force", *options, *self.search_options)
        return output

    def search_beams(self, name, beams=1):
        """The results of a recording, or of one filterbank for each of its beams."""
        if not self.as_filterbanks:
            return [self.search(name)]
        pixels = ["--resolution", RATE_HZ / 8192, "--integration", 8192 / RATE_HZ, "--force"]
        for beam in range(beams):
            self.run("convert", f"{name}.h5", f"{name}.{beam}.h5", "--beams", beam, *pixels)
        return [self.search(f"{name}.{beam}") for beam in range(beams)]

    def sift(self, *arguments):
        self.run("sift", *arguments, "-o", "candidates.h5", "--force")
        with h5py.File(self.folder / "candidates.h5") as file:
            return file["candidates"][:]

    def simulate(self, name, scene):
        (self.folder / f"{name}.toml").write_text(scene)
        self.run("simulate", f"{name}.toml", "-o", f"{name}.h5", "--force")


@dataclass
class Tone:
    offset_hz: float
    cn0_hz: float
    drift_hz_s: float = 0
    swings: tuple = ()  # (amplitude_hz, period_s, phase) of each part of its wander
    period_s: float = 0
    duty: float = 1
    beam: int | None = None  # None: interference, which is in every beam and scan

    def frequency_hz(self, time_s):
        wander = sum(a * np.sin(2 * np.pi * time_s / p + phase) for a, p, phase in self.swings)
        return self.offset_hz + self.drift_hz_s * time_s + wander

    def samples(self, time_s):
        turns = np.cumsum(self.frequency_hz(time_s)) / RATE_HZ
        angle = (2 * np.pi * (turns % 1)).astype(np.float32)
        wave = np.float32(np.sqrt(self.cn0_hz / RATE_HZ)) * (np.cos(angle) + 1j * np.sin(angle))
        return wave * (time_s / self.period_s % 1 < self.duty) if self.period_s else wave

    def is_near(self, candidates, scan_starts_s, within_hz):
        time_s = candidates["time_s"] + np.take(scan_starts_s, candidates["input"], mode="clip")
        miss_hz = np.abs(candidates["frequency_hz"] - CENTER_HZ - self.frequency_hz(time_s))
        return miss_hz < within_hz + candidates["bandwidth_hz"]


def crowded_band(random, beams, fastest_hz_s, interferers=20, sky_cn0_hz=3):
    """Steady, drifting, wandering and pulsed interferers from 20 to 100,000 Hz, and 5 sky tones."""
    places = iter(random.permutation(np.linspace(-3900, 3900, 26)) + random.uniform(-60, 60, 26))

    def drift():
        return random.choice([-1, 1]) * random.uniform(0.1, 1) * fastest_hz_s

    tones = []
    for index, cn0_hz in enumerate(random.permutation(np.geomspace(20, 1e5, interferers))):
        tone = Tone(next(places), cn0_hz)
        if index % 4 == 1:
            tone.drift_hz_s = drift()
        elif index % 4 == 2:
            width_hz = random.uniform(1, 10)
            periods_s = random.uniform(15, 200, random.integers(1, 4))
            tone.swings = [(width_hz / len(periods_s), p, random.uniform(0, 7)) for p in periods_s]
        elif index % 4 == 3:
            tone.period_s, tone.duty = np.exp(random.uniform(-1.2, 2.3)), random.uniform(0.1, 0.5)
        tones.append(tone)
    sky = [Tone(next(places), sky_cn0_hz, drift(), beam=index % beams) for index in range(5)]
    return tones, sky


def write_scan(path, random, tones, beams=1, start_s=0, samples=BLOCK):
    time_s = start_s + np.arange(samples) / RATE_HZ
    noise = random.standard_normal((beams, 2 * samples), dtype=np.float32) * np.float32(0.5**0.5)
    streams = noise.view(np.complex64)
    for tone in tones:
        wave = tone.samples(time_s)
        for beam in range(beams) if tone.beam is None else [tone.beam]:
            streams[beam] += wave * np.float32(random.uniform(0.7, 1.3) if tone.beam is None else 1)
    with h5py.File(path, "w") as file:
        file["samples"] = streams
        file["beams/ra_deg"] = np.full(beams, 10.0)
        file["beams/dec_deg"] = 0.1 * np.arange(beams)
        file.attrs.update(
            sample_rate_hz=RATE_HZ,
            center_frequency_hz=CENTER_HZ,
            beam_width_deg=0.05,
            start_time=(START + timedelta(seconds=start_s)).isoformat(),
        )


def score(candidates, interferers, sky, scan_starts_s=(0,)):
    clean = candidates[candidates["flags"] == b""]
    flagged = candidates[candidates["flags"] != b""]
    is_sky = np.any([tone.is_near(clean, scan_starts_s, 2) for tone in sky], axis=0)
    return {
        "sky tones in the top 5": sum(
            t.is_near(clean[:5], scan_starts_s, 2).any().item() for t in sky
        ),
        "interferers flagged": sum(
            t.is_near(flagged, scan_starts_s, 15).any().item() for t in interferers
        ),
        "other clean, under 0.01": int(np.sum(~is_sky & (clean["false_alarms"] < 0.01))),
        "candidates": len(candidates),
    }


def measure_beams(shop, seed, beams=7, interferers=20):
    random = np.random.default_rng(seed)
    others, sky = crowded_band(random, beams, 5, interferers)
    write_scan(shop.folder / "beams.h5", random, others + sky, beams)
    return score(shop.sift(*shop.search_beams("beams", beams)), others, sky)


def measure_scans(shop, seed, scans=6, interferers=20, samples=BLOCK):
    """ON and OFF scans in turn, with 30 s to slew between them."""
    random = np.random.default_rng(seed)
    starts_s = (samples / RATE_HZ + 30) * np.arange(scans)
    others, sky = crowded_band(random, 1, 600 / (scans * starts_s[1]), interferers)
    found = []
    for scan, start_s in enumerate(starts_s):
        tones = others + (sky if scan % 2 == 0 else [])
        write_scan(shop.folder / f"scan{scan}.h5", random, tones, 1, start_s, samples)
        found += shop.search_beams(f"scan{scan}")
    return score(shop.sift(*found[::2], "--off", *found[1::2]), others, sky, starts_s[::2])


def sky_signal(random, kind, offset_hz):
    """The keys of a scene's signal that should be found as `kind`."""
    time_s = random.uniform(30, 75)
    if kind == "autocorr":
        keys = dict(kind="echo", cn0_hz=2500, delay_s=random.uniform(0.01, 0.3))
        return keys | dict(start_s=time_s, end_s=time_s + 4)
    keys = dict(offset_hz=offset_hz, drift_hz_s=random.choice([-1, 1]) * random.uniform(0.1, 0.9))
    period_s = random.uniform(0.5, 2)
    return (
        keys
        | {
            "spike": dict(kind="tone", cn0_hz=150, start_s=time_s, end_s=time_s + 0.8),
            "carrier": dict(kind="tone", cn0_hz=2.5),
            "gaussian": dict(kind="crossing", cn0_hz=5, time_s=time_s),
            "pulse": dict(kind="pulses", cn0_hz=200, period_s=period_s, width_s=0.04),
            "triplet": dict(
                kind="triplet", cn0_hz=900, period_s=period_s, width_s=0.035, time_s=time_s
            ),
        }[kind]
    )


KINDS = ["spike", "autocorr", "gaussian", "pulse", "triplet", "carrier"]
EVERY_KIND = ["--kinds", ",".join(KINDS), "--max-drift", "1", "--set", "autocorr_fftlen=16384"]
EVERY_KIND += ["--set", "fft_lengths=[256,1024,4096,16384]"]


def measure_kinds(shop, seed, beams=7, options=EVERY_KIND):
    """Every beam has its own signal of each kind. Counts those found, and those left clean."""
    random = np.random.default_rng(seed)
    scene = f"seed = {seed}\nbeam_width_deg = 0.05\nslew_deg_s = 0.004\n"
    signals = []
    for beam in range(beams):
        scene += f"[[beam]]\nra_deg = 10\ndec_deg = {beam}\n"
        places = random.permutation(np.arange(-4500, 4000, 1500)) + random.uniform(200, 1200, 6)
        signals += [(k, beam, sky_signal(random, k, f)) for k, f in zip(KINDS, places, strict=True)]
    for _, beam, keys in signals:
        lines = (f'{key} = "{v}"' if key == "kind" else f"{key} = {v}" for key, v in keys.items())
        scene += f"[[signal]]\nbeams = [{beam}]\n" + "\n".join(lines) + "\n"
    shop.simulate("kinds", scene)
    found = shop.search("kinds", *options)
    with h5py.File(shop.folder / found) as file:
        detections = file["detections"][:]
    candidates = shop.sift(found)

    def matches(rows, beam, keys):
        rows = rows[rows["beam"] == beam]
        if "delay_s" in keys:
            return rows[np.abs(rows["delay_s"] - keys["delay_s"]) < 3 / RATE_HZ]
        rows = rows[rows["kind"] != b"autocorr"]
        return rows[Tone(keys["offset_hz"], 0, keys["drift_hz_s"]).is_near(rows, [0], 3)]

    def has_period(rows, keys):
        return np.abs(rows["period_s"] / keys["period_s"] - 1) < 0.02

    def is_one_train(beam, keys):
        rows = candidates[(candidates["beam"] == beam) & (candidates["kind"] != b"autocorr")]
        rows = rows[rows["significance"] > 0]
        rows = rows[Tone(keys["offset_hz"], 0, keys["drift_hz_s"]).is_near(rows, [0], 60)]
        return len(rows) == 1 and has_period(rows, keys).item()

    counts = Counter()
    for kind, beam, keys in signals:
        if len(matches(detections, beam, keys)) > 0:
            counts[f"{kind} found"] += 1
            counts[f"{kind} clean"] += matches(candidates, beam, keys)["flags"][:1].tolist() == [
                b""
            ]
        if kind == "pulse" and has_period(matches(detections, beam, keys), keys).any():
            counts["trains folded"] += 1
            counts["trains whole"] += is_one_train(beam, keys)
    return dict(counts)


LOWERED = ["spike_thresh=18", "carrier_thresh=17", "autocorr_thresh=15", "pulse_thresh=18"]
LOWERED += ["triplet_thresh=8.3", "gauss_null_chi_sq_thresh=2.0"]


def measure_noise(shop, seed, blocks=100, scene="", options=()):
    """How many candidates fall under each value of false_alarms, in all and by kind."""
    shop.simulate("noise", f"seed = {seed}\nsamples = {blocks * BLOCK}\n{scene}")
    lowered = [word for setting in LOWERED for word in ("--set", setting)]
    candidates = shop.sift(shop.search("noise", *lowered, *options))
    counts = {}
    for limit in (10, 100, 1000):
        kinds = candidates["kind"][candidates["false_alarms"] < limit]
        counts[limit] = len(kinds)
        counts[f"{limit} by kind"] = dict(Counter(kind.decode() for kind in kinds))
    return counts


def measure_flood(shop, seed, rows=10_000_000, blocks=100, on_line=100_000):
    """Time and memory for random spikes and carriers, spread over three beams and `blocks`.

    Some lie on one strong line in the first beam. `line_candidates` should be 1.
    """
    random = np.random.default_rng(seed)
    shop.simulate("flood", "beams = 3\n[[signal]]\nkind = 'tone'\noffset_hz = 9\ncn0_hz = 5")
    found = shop.search("flood", "--max-drift", "0.1")
    with h5py.File(shop.folder / found, "r+") as file:
        table = file["detections"]
        batch = np.repeat(table[:1], 500_000)
        table.resize((rows,))
        for first in range(0, rows, len(batch)):
            carrier = random.random(len(batch)) < 0.2
            length = np.where(carrier, 16384, 2 ** random.integers(10, 15, len(batch)))
            batch["kind"] = np.where(carrier, b"carrier", b"spike")
            batch["beam"] = random.integers(0, 3, len(batch))
            batch["fft_length"], batch["bandwidth_hz"] = length, RATE_HZ / length
            batch["duration_s"] = np.where(carrier, BLOCK, length) / RATE_HZ
            place = random.random(len(batch)) * blocks * BLOCK / RATE_HZ // batch["duration_s"]
            batch["time_s"] = (place + 0.5) * batch["duration_s"]
            batch["frequency_hz"] = CENTER_HZ + RATE_HZ * (random.random(len(batch)) - 0.5)
            batch["drift_hz_s"] = random.uniform(-10, 10, len(batch))
            batch["power"] = np.where(carrier, 2, 24) * (1 + random.exponential(0.3, len(batch)))
            line = batch[: on_line * len(batch) // rows]
            line["beam"], line["drift_hz_s"], line["power"] = 0, 0.2, line["power"] + 1000
            line["power"] *= 16 * line["fft_length"] / 16384
            line["frequency_hz"] = CENTER_HZ - 1000 + 0.2 * line["time_s"]
            table[first : first + len(batch)] = batch[: rows - first]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    summary = shop.run("sift", found, "-o", "candidates.h5", "--force").stdout.splitlines()[0]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    with h5py.File(shop.folder / "candidates.h5") as file:
        columns = file["candidates"].fields(["power", "detections"])[:]
    strong = columns[columns["power"] > 900]
    return {
        "summary": summary,
        "line_candidates": len(strong),
        "line_detections": int(strong["detections"].sum()),
        "wall_s": round(time.perf_counter() - started, 1),
        "cpu_s": round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 1),
        "memory_gib": round(after.ru_maxrss / 2**20, 2),
    }


def measure_files(shop, seed, files=10_000):
    """The time for that many results of one scan each, a day apart."""
    shop.simulate("one", f"seed = {seed}\n[[signal]]\nkind = 'tone'\noffset_hz = 9\ncn0_hz = 5")
    shop.run("search", "one.h5", "-o", "one.found.h5", "--force", "--start-time", START.isoformat())
    for day in range(files):
        shutil.copy(shop.folder / "one.found.h5", shop.folder / f"{day}.found.h5")
        date = (START + timedelta(days=day)).date().isoformat()
        with h5py.File(shop.folder / f"{day}.found.h5", "r+") as file:
            record = file.pop("run")[()].decode().replace(START.date().isoformat(), date)
            file["run"] = record.replace("one.h5", f"{day}.h5")
    started = time.perf_counter()
    candidates = shop.sift(*(f"{day}.found.h5" for day in range(files)))
    return {"wall_s": round(time.perf_counter() - started, 1), "candidates": len(candidates)}


def main():
    parser = argparse.ArgumentParser(description="Other options go to `multibeam search`.")
    parser.add_argument("program", type=Path)
    parser.add_argument("scene", choices=["beams", "scans", "kinds", "noise", "flood", "files"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--blocks", type=int, default=100, help="for noise and flood")
    parser.add_argument("--scanning", action="store_true", help="for noise: the beam moves")
    parser.add_argument("--filterbanks", action="store_true", help="for beams and scans")
    parser.add_argument("--keep", type=Path, help="a folder to leave the files in")
    arguments, search_options = parser.parse_known_args()
    moving = "beam_width_deg = 0.05\nslew_deg_s = 0.004" if arguments.scanning else ""
    measure = {
        "beams": measure_beams,
        "scans": measure_scans,
        "kinds": measure_kinds,
        "noise": lambda shop, seed: measure_noise(shop, seed, arguments.blocks, moving),
        "flood": lambda shop, seed: measure_flood(shop, seed, blocks=arguments.blocks),
        "files": measure_files,
    }[arguments.scene]
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        shop = Workshop(arguments.program.resolve(), folder, search_options, arguments.filterbanks)
        for seed in arguments.seeds:
            print(seed, measure(shop, seed), flush=True)


if __name__ == "__main__":
    main()
