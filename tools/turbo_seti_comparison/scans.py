"""The simulated scans that both programs search. A scan's voltages depend only on its fields."""

import math
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

SAMPLE_RATE_HZ = 9765.625
CENTER_HZ = 1420e6
DURATION_S = 300.0
MAX_DRIFT_HZ_S = 10.0
# turboSETI takes its noise level from the whole band, which the tones must not raise.
MOST_TONE_POWER_HZ = 0.003 * SAMPLE_RATE_HZ
MOST_TONES = 24


@dataclass(frozen=True)
class Track:
    """A straight track: its offset from the band's centre at time 0, and its drift."""

    offset_hz: float
    drift_hz_s: float


@dataclass(frozen=True)
class Hit:
    """What a program reports. A higher score is more significant."""

    track: Track
    score: float
    resolution_hz: float
    row_s: float

    def lies_on(self, tone: Track) -> bool:
        """Whether both ends agree to a few bins, or to the tone's smear within one row."""
        allowed_hz = 4 * self.resolution_hz + abs(tone.drift_hz_s) * self.row_s
        early_hz = self.track.offset_hz - tone.offset_hz
        late_hz = early_hz + (self.track.drift_hz_s - tone.drift_hz_s) * DURATION_S
        return max(abs(early_hz), abs(late_hz)) <= allowed_hz


def interference(seed: int, count: int, band_hz: float) -> list[str]:
    """A scene's local transmitters: most are faint, a few are very strong, and half wander."""
    dice = random.Random(f"{seed} interference")
    lines = []
    for _ in range(count):
        lines += [
            "[[signal]]",
            'kind = "tone"',
            f"offset_hz = {dice.uniform(-0.49, 0.49) * band_hz}",
            f"cn0_hz = {min(dice.paretovariate(0.6), 2e4)}",
            f"wander_hz = {dice.choice([0, 10 ** dice.uniform(-0.5, 1.5)])}",
            "wander_s = 200",
        ]
    return lines


@dataclass(frozen=True)
class Scan:
    seed: int
    cn0_hz: float = 0.0
    tones: tuple[Track, ...] = ()
    interferers: int = 0

    def simulate(self, program: Path, folder: Path) -> Path:
        lines = [
            f"seed = {self.seed}",
            f"sample_rate_hz = {SAMPLE_RATE_HZ}",
            f"center_frequency_hz = {CENTER_HZ}",
            f"duration_s = {DURATION_S}",
            "polarizations = 2",
        ]
        for tone in self.tones:
            lines += [
                "[[signal]]",
                'kind = "tone"',
                f"offset_hz = {tone.offset_hz}",
                f"drift_hz_s = {tone.drift_hz_s}",
                f"cn0_hz = {self.cn0_hz}",
            ]
        lines += interference(self.seed, self.interferers, SAMPLE_RATE_HZ)
        scene, recording = folder / "scene.toml", folder / "voltages.h5"
        scene.write_text("\n".join(lines) + "\n")
        command = [str(program), "simulate", str(scene), "-o", str(recording), "--force"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return recording


def noise_scans(seed: int, count: int) -> list[Scan]:
    dice = random.Random(f"{seed} noise")
    return [Scan(dice.getrandbits(48)) for _ in range(count)]


def tone_scans(seed: int, drift_hz_s: float, cn0_hz: float, tones: int) -> list[Scan]:
    """At least `tones` tones, within 10% below the drift, and side by side so that few cross."""
    dice = random.Random(f"{seed} {drift_hz_s:g} {cn0_hz:g}")
    per_scan = max(1, min(MOST_TONES, int(MOST_TONE_POWER_HZ / cn0_hz)))
    room_hz = 0.9 * SAMPLE_RATE_HZ - drift_hz_s * DURATION_S
    scans = []
    for _ in range(math.ceil(tones / per_scan)):
        sign = dice.choice([-1, 1])
        tracks = []
        for place in range(per_scan):
            drift = sign * (drift_hz_s - min(0.2, drift_hz_s / 10) * dice.random())
            middle_hz = ((place + dice.uniform(0.3, 0.7)) / per_scan - 0.5) * room_hz
            tracks.append(Track(middle_hz - drift * DURATION_S / 2, drift))
        scans.append(Scan(dice.getrandbits(48), cn0_hz, tuple(tracks)))
    return scans
