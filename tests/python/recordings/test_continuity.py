"""A signal adds up across rolled-over files and small retunes, as it would without them."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import wavfile
from writers import VDIF_SAMPLES, vdif_frame

RATE_HZ = 8000
TIME_S = np.arange(8 * RATE_HZ) / RATE_HZ


@pytest.fixture
def samples():
    noise = np.random.default_rng(2).normal(size=(TIME_S.size, 2)) @ [1, 1j]
    return noise + 0.08 * np.exp(2j * np.pi * (1000 * TIME_S + 0.5 * TIME_S**2))


@pytest.fixture
def search(run, tmp_path):
    def rows_and_inputs(*inputs):
        output = tmp_path / "found.csv"
        run("search", *inputs, "-o", output, "--force", "--max-drift", "2", "--device", "cpu")
        record = json.loads(run("info", output, "--json").stdout)
        return pd.read_csv(output), record["inputs"]

    return rows_and_inputs


def write_wav(folder, second, samples, center="7000kHz"):
    folder.mkdir(exist_ok=True)
    path = folder / f"HDSDR_20260101_0000{second:02}Z_{center}_RF.wav"
    wavfile.write(
        path, RATE_HZ, (samples * 999).astype("c8").view("f4").astype("i2").reshape(-1, 2)
    )
    return path


def test_rolled_over_files_give_the_rows_of_one_file(run, search, samples, tmp_path):
    whole, _ = search(write_wav(tmp_path / "whole", 0, samples))
    cuts = [0, 21_000, 37_777, samples.size]  # the names round these down to seconds
    parts = [
        write_wav(tmp_path / f"disk{start // 30_000}", start // RATE_HZ, samples[start:end])
        for start, end in zip(cuts, cuts[1:], strict=False)
    ]
    joined, inputs = search(*reversed(parts))
    assert len(whole) > 0 and joined.equals(whole)
    assert inputs[0]["overrides"]["later_parts"] == [parts[1].name, f"../disk1/{parts[2].name}"]
    run("sift", tmp_path / "found.csv", "-o", tmp_path / "ranked.h5")
    assert "pictures" not in run("report", tmp_path / "ranked.h5", "-o", tmp_path / "a.html").stderr


@pytest.mark.parametrize(("second", "center"), [(5, "7000kHz"), (3, "7000kHz"), (4, "7001kHz")])
def test_files_that_do_not_follow_on_stay_apart(search, samples, tmp_path, second, center):
    first, later = np.split(samples, 2)
    _, inputs = search(write_wav(tmp_path, 0, first), write_wav(tmp_path, second, later, center))
    assert len(inputs) == 2


def test_files_that_each_lose_a_little_keep_their_own_times(search, samples, tmp_path):
    parts = [write_wav(tmp_path, 3 * at, samples[: int(2.4 * RATE_HZ)]) for at in range(4)]
    _, (joined,) = search(*parts)
    assert [each["time_s"] for each in joined["segments"]] == pytest.approx([0, 3, 6, 9])
    _, (redated,) = search(*parts, "--start-time", "2020-05-01T00:00:00Z")
    assert redated["segments"] == joined["segments"] and redated["start_time"].startswith("2020")


@pytest.mark.parametrize("cut", [600, 601, 602])
def test_vdif_files_follow_on_past_a_lost_frame(search, samples, tmp_path, cut):
    parts = (20 * samples).round().reshape(-1, 2, VDIF_SAMPLES)
    frames = [vdif_frame(at, pair[each], each) for at, pair in enumerate(parts) for each in (0, 1)]
    if cut == 602:
        frames[602] = frames[603] = b""
    (tmp_path / "whole.vdif").write_bytes(b"".join(frames))
    (tmp_path / "0.vdif").write_bytes(b"".join(frames[:cut]))
    (tmp_path / "1.vdif").write_bytes(b"".join(frames[cut:]))
    whole, (one,) = search(tmp_path / "whole.vdif")
    rows, (joined,) = search(tmp_path / "0.vdif", tmp_path / "1.vdif")
    assert (joined["samples"], joined["segments"]) == (one["samples"], one["segments"])
    assert len(whole) > 0 and (cut == 601 or rows.equals(whole))


def test_joined_hdf5_whose_chunks_span_beams(search, samples, tmp_path):
    beams = np.stack([samples, samples.conj()]).astype("c8")
    for name, first, end in ("whole", 0, 8), ("a", 0, 3), ("b", 3, 8):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            part = beams[:, first * RATE_HZ : end * RATE_HZ]
            file.create_dataset("samples", data=part, chunks=(2, 1000))
            file.attrs.update(sample_rate_hz=RATE_HZ, start_time=f"2026-01-01T00:00:0{first}Z")
    whole, _ = search(tmp_path / "whole.h5")
    assert len(whole) > 0 and search(tmp_path / "a.h5", tmp_path / "b.h5")[0].equals(whole)


def test_a_receiver_that_follows_the_drift(search, samples, tmp_path):
    def strongest(tuning_hz):
        turns = (np.cumsum(tuning_hz) - tuning_hz) / RATE_HZ
        (samples * np.exp(-2j * np.pi * turns)).astype("c8").tofile(tmp_path / "a.sigmf-data")
        captures = [
            {"core:sample_start": start, "core:frequency": 7e6 + tuning_hz[start]}
            for start in range(0, samples.size, RATE_HZ // 2)
        ]
        facts = {"core:datatype": "cf32_le", "core:sample_rate": RATE_HZ}
        (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": facts, "captures": captures}))
        rows, _ = search(tmp_path / "a.sigmf-meta")
        return rows.loc[rows.power.idxmax()]

    # The tunings' middle is 7 MHz, so both searches have the same bins.
    fixed, followed = strongest(0 * TIME_S), strongest(np.floor(2 * TIME_S) / 2 - 3.75)
    assert followed.frequency_hz == pytest.approx(fixed.frequency_hz, abs=1e-3)
    assert followed.power == pytest.approx(fixed.power, rel=1e-3)
