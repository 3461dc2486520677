"""Searching samples as they arrive."""

import os
import signal
import subprocess
import threading

import h5py
import numpy as np
import pytest

RATE_HZ = 8192
BLOCK = 1 << 16
OPTIONS = ["--datatype", "ci8", "--center-frequency", "100MHz", "--max-drift", "1"]
OPTIONS += ["--set", "block_s=8", "--device", "cpu"]


def capture(samples, rate_hz=RATE_HZ):
    time_s = np.arange(samples) / rate_hz
    tone = np.exp(2j * np.pi * (1000 + 0.2 * time_s) * time_s) * np.sqrt(2e4 / rate_hz)
    noise = np.random.default_rng(3).normal(0, 15, (samples, 2))
    return np.round(noise + np.stack([tone.real, tone.imag], 1)).astype(np.int8).tobytes()


def search(source, output, rate_hz=RATE_HZ):
    return ["search", source, *OPTIONS, "--sample-rate", str(rate_hz), "-o", output]


@pytest.mark.parametrize(
    ("rate_hz", "seconds", "loose_bytes"),
    [(RATE_HZ, 3, 0), (RATE_HZ, 32, 0), (RATE_HZ, 43.3, 1), (48000, 29, 1)],
)
def test_a_pipe_gives_the_rows_of_a_file(program, run, tmp_path, rate_hz, seconds, loose_bytes):
    data = capture(int(seconds * rate_hz), rate_hz)
    (tmp_path / "capture.bin").write_bytes(data)
    run(*search("capture.bin", "file.csv", rate_hz), cwd=tmp_path)
    command = [program, *search("-", "pipe.csv", rate_hz)]
    subprocess.run(command, input=data + bytes(loose_bytes), cwd=tmp_path, check=True)
    rows = (tmp_path / "file.csv").read_text()
    assert rows.count("\n") > 1 and (tmp_path / "pipe.csv").read_text() == rows


def test_rows_appear_while_the_radio_runs_and_ctrl_c_leaves_them_whole(program, run, tmp_path):
    command = [program, *search("-", "live.h5")]
    pipes = dict(stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        process.stdin.write(capture(3 * BLOCK))
        process.stdin.flush()
        blocks = (line for line in process.stderr if b"a block gave" in line)
        next(blocks), next(blocks)
        with h5py.File(tmp_path / "live.h5") as file:
            early = len(file["detections"])
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    with h5py.File(tmp_path / "live.h5") as file:
        assert len(file["detections"]) > early > 0
    assert [path.name for path in tmp_path.iterdir()] == ["live.h5"]


def test_a_named_pipe_keeps_cut_outs_that_show_the_signal_again(run, tmp_path):
    os.mkfifo(tmp_path / "radio")
    writer = threading.Thread(
        target=(tmp_path / "radio").write_bytes, args=[capture(3 * BLOCK)], daemon=True
    )
    writer.start()
    run(*search("radio", "out.h5"), "--keep", "kept", cwd=tmp_path)
    kept = sorted((tmp_path / "kept").iterdir())
    assert len(kept) == 3
    for path in kept:
        run("search", path, "--max-drift", "1", "-o", "again.h5", "--force", cwd=tmp_path)
        with h5py.File(tmp_path / "again.h5") as file:
            rows = file["detections"][:]
        assert rows[rows["snr"].argmax()]["frequency_hz"] == pytest.approx(100e6 + 1005, abs=6)


@pytest.mark.parametrize("option", [["--resume"], ["--shard", "0/2"], ["--time", "1:2"]])
def test_what_needs_a_file_is_refused(run, tmp_path, option):
    done = run(*search("-", "out.h5"), *option, status=2, cwd=tmp_path, input="")
    assert "a pipe is read once" in done.stderr and not any(tmp_path.iterdir())
