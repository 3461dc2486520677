"""`simulate` writes GUPPI RAW. NumPy reads it here, from the header's cards alone."""

import json

import numpy as np
import pytest

RATE_HZ = 65536
BAND = f"""
sample_rate_hz = {RATE_HZ}
channels = 3
polarizations = 2
center_frequency_hz = 1420e6
start_time = 2026-03-01T12:00:00.25Z
source_name = "Barnard's star"
"""


@pytest.fixture
def simulate(run, tmp_path):
    def simulate_scene(scene, name="scan.raw", status=0):
        (tmp_path / "scene.toml").write_text(scene)
        done = run("simulate", tmp_path / "scene.toml", "-o", tmp_path / name, status=status)
        return tmp_path / name, done.stderr

    return simulate_scene


def load(path):
    """The last header, and samples of shape (channel, polarization, time)."""
    stored, at, blocks = path.read_bytes(), 0, []
    while at < len(stored):
        start, cards = at, {}
        while not stored.startswith(b"END ", at):
            cards[stored[at : at + 8].decode().strip()] = stored[at + 9 : at + 80].decode().strip()
            at += 80
        at += 80
        at += -(at - start) % 512 * int(cards["DIRECTIO"])
        parts = np.frombuffer(stored, "i1", int(cards["BLOCSIZE"]), at)
        blocks.append(parts.reshape(int(cards["OBSNCHAN"]), -1, 2, 2) @ [1, 1j])
        at += parts.size
    return cards, np.concatenate(blocks, axis=1).transpose(0, 2, 1)


def test_a_tone_lies_at_its_sky_frequency_with_its_strength(simulate):
    tone = '[[signal]]\nkind = "tone"\nfrequency_hz = 1420.07e6\ncn0_hz = 2000\npolarizations = [1]'
    cards, samples = load(simulate(f"{BAND}duration_s = 16\n{tone}")[0])
    assert samples.shape == (3, 2, 16 * RATE_HZ) and int(cards["PKTIDX"]) == 8 * RATE_HZ
    assert (cards["STT_IMJD"], cards["STT_SMJD"], cards["STT_OFFS"]) == ("61100", "43200", "0.25")
    power = np.abs(np.fft.fft(samples)) ** 2
    channel, polarization, index = np.unravel_index(power.argmax(), power.shape)
    center_mhz = float(cards["OBSFREQ"]) + (channel - 1) * float(cards["CHAN_BW"])
    offset_hz = np.fft.fftfreq(samples.shape[2], float(cards["TBIN"]))[index]
    assert (center_mhz * 1e6 + offset_hz, polarization) == (pytest.approx(1420.07e6, abs=0.01), 1)
    assert power.max() / power[0].mean() / 16 == pytest.approx(2000, rel=0.03)


@pytest.mark.parametrize("samples", [1000, 4096, 600_001])
def test_it_reads_back_as_the_same_scene_in_hdf5_does(simulate, read, samples):
    scene = f"{BAND}samples = {samples}\n" + "[[beam]]\nra_deg = 269.45\ndec_deg = -0.5\n" * 2
    guppi, native = read(simulate(scene)[0]), read(simulate(scene, "scan.h5")[0])
    assert samples - 1 <= guppi.samples <= samples and guppi.warnings == ""
    assert guppi.start_time == native.start_time and guppi.segments == native.segments
    assert guppi.sample_rate_hz == pytest.approx(RATE_HZ, rel=1e-14)
    assert guppi.center_frequency_hz == pytest.approx(native.center_frequency_hz, abs=1e-5)
    assert guppi.beams == [beam | {"ra_deg": pytest.approx(269.45)} for beam in native.beams]
    exact = native.data[..., : guppi.samples]
    gain = np.vdot(exact, guppi.data).real / np.vdot(exact, exact).real
    assert np.abs((guppi.data - gain * exact).view(float)).max() < 0.6


def test_lines_fill_the_band_evenly_and_leave_nothing_between_them(simulate, read):
    lines = '[[signal]]\nkind = "lines"\ncount = 60\ncn0_hz = 1e14'
    samples = read(simulate(f"{BAND}duration_s = 2\n{lines}", "scan.h5")[0]).data[0, 0]
    window = np.kaiser(samples.shape[1], 20)
    power = np.abs(np.fft.fftshift(np.fft.fft(samples * window), axes=1)).ravel() ** 2
    peaks = np.flatnonzero((power > np.roll(power, 1)) & (power >= np.roll(power, -1)))
    peaks = peaks[power[peaks] > 1e-9 * power.max()]
    assert list(peaks * 60 // power.size) == list(range(60))
    strengths = [power[peak - 8 : peak + 9].sum() / 2 / (window**2).sum() for peak in peaks]
    assert strengths == pytest.approx([1e14] * 60, rel=1e-3)


def test_what_the_format_cannot_hold_is_refused_or_warned_of(simulate):
    path, error = simulate("polarizations = 3\nsamples = 64", status=2)
    assert "more than two polarisations" in error and not path.exists()
    burst = '[[signal]]\nkind = "tone"\noffset_hz = 5\ncn0_hz = 1e8\nstart_s = 9'
    assert "clipped" in simulate(f"duration_s = 10\n{burst}")[1]


def test_a_slew_is_kept(run, simulate):
    path, _ = simulate(BAND + "samples = 4096\nbeam_width_deg = 0.05\nslew_deg_s = 0.004")
    assert json.loads(run("info", path, "--json").stdout)["slew_deg_s"] == 0.004
