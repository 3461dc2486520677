"""Searching samples as they arrive."""

import os
import signal
import subprocess
import threading
import time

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


def test_a_real_time_budget_chooses_for_a_pipe_as_for_a_file(program, run, tmp_path):
    data = capture(3 * BLOCK)
    (tmp_path / "capture.bin").write_bytes(data)
    light = ["--set", "follow_ups=100", "--max-drift", "0.01", "--budget", "realtime"]
    said = run(*search("capture.bin", "file.csv"), *light, cwd=tmp_path).stderr
    command = [program, *search("-", "pipe.csv"), *light]
    piped = subprocess.run(command, input=data, cwd=tmp_path, check=True, capture_output=True)
    assert "extra_doublings=2" in said and b"extra_doublings=2" in piped.stderr
    assert (tmp_path / "pipe.csv").read_text() == (tmp_path / "file.csv").read_text()


def test_real_time_is_refused_if_no_search_keeps_up(run, tmp_path):
    (tmp_path / "capture.bin").write_bytes(capture(1 << 22))
    command = [*search("capture.bin", "fast.csv", 10**9), "--set", "subband_hz=1e9"]
    refused = run(*command, "--budget", "realtime", cwd=tmp_path, status=2)
    assert "even the quickest search" in refused.stderr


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


def test_samples_wait_in_scratch_while_the_search_is_held_up(program, run, tmp_path):
    data = capture(24 * BLOCK)
    (tmp_path / "capture.bin").write_bytes(data)
    run(*search("capture.bin", "file.csv"), cwd=tmp_path)
    # The search stops at its first signal, as nothing reads the full pipe that it prints to.
    printed, full = os.pipe()
    os.set_blocking(full, False)
    os.write(full, bytes(1 << 20))
    os.set_blocking(full, True)
    command = [program, *search("-", "pipe.csv")]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=full) as process:
        os.close(full)
        writer = threading.Thread(target=process.stdin.write, args=[data], daemon=True)
        writer.start()
        writer.join(120)
        taken = not writer.is_alive()
        with open(printed, "rb") as lines:
            threading.Thread(target=process.stdin.close, daemon=True).start()
            signals = lines.read().count(b"carrier at ")
    assert taken and process.returncode == 0 and signals >= 24
    assert (tmp_path / "pipe.csv").read_text() == (tmp_path / "file.csv").read_text()


def test_a_live_source_is_dated_and_its_signals_are_printed_as_it_runs(program, tmp_path):
    command = [program, *search("-", "live.h5"), "--set", "block_s=4"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, bufsize=0, **pipes) as process:
        next(line for line in process.stderr if b"can wait in" in line)
        began = time.time()
        for index, piece in enumerate(np.frombuffer(capture(6 * RATE_HZ), "i1").reshape(48, -1)):
            time.sleep(max(began + (index + 1) / 8 - time.time(), 0))
            process.stdin.write(piece.tobytes())
        line = process.stdout.readline().decode()
        process.stdin.close()
        assert process.wait(60) == 0
    assert "10000100" in line and line.endswith("clean\n")
    with h5py.File(tmp_path / "live.h5") as file:
        row = file["detections"][0]
    assert (row["mjd"] - 40587) * 86400 - row["time_s"] == pytest.approx(began, abs=1)


def test_stamps_go_to_clean_signals_before_stronger_interference(program, tmp_path):
    time_s = np.arange(BLOCK) / RATE_HZ
    random = np.random.default_rng(5)
    steady_hz = -3900 + 90 * np.arange(40) + random.uniform(0, 40, 40)
    steady = 2 * np.exp(2j * np.pi * np.outer(steady_hz, time_s)).sum(0)
    samples = np.frombuffer(capture(BLOCK), "i1") + steady.view(float)
    command = [program, *search("-", "out.h5"), "--keep", "kept"]
    subprocess.run(command, input=samples.round().astype("i1").tobytes(), cwd=tmp_path, check=True)
    names = os.listdir(tmp_path / "kept")
    assert len(names) == 32 and any("_10000100" in name for name in names)


def test_a_pipe_s_signal_is_drawn_from_its_stamp(program, run, tmp_path):
    multibeam = pytest.importorskip("multibeam")
    data = np.random.default_rng(4).normal(0, 15, 4 * BLOCK).astype("i1").tobytes() + capture(BLOCK)
    command = [program, *search("-", "out.h5"), "--keep", "kept"]
    subprocess.run(command, input=data, cwd=tmp_path, check=True)
    run("sift", "out.h5", "-o", "ranked.h5", cwd=tmp_path)
    report = ["report", "ranked.h5", "--top", "1", "-o", "page.html", "--force"]
    assert "pictures: 0" in run(*report, cwd=tmp_path).stdout
    assert "pictures: 1" in run(*report, "--recordings", "kept", cwd=tmp_path).stdout
    ranked = multibeam.read_detections(tmp_path / "ranked.h5")
    picture = multibeam.waterfall(ranked, recording_folders=[tmp_path / "kept"])
    track_hz = 100e6 + 1000 + 0.4 * (picture.time_s - 16)
    brightest_hz = picture.frequency_hz[np.nan_to_num(picture.power).argmax(1)]
    assert picture.time_s.min() > 15 and np.median(abs(brightest_hz - track_hz)) < 2.5


def test_a_signal_that_the_shell_set_aside_is_ignored(program, tmp_path):
    with subprocess.Popen(
        [program, *search("-", "out.h5")],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        log = process.communicate(capture(3 * BLOCK))[1]
    assert log.count(b"a block gave") == 3 and b"second signal" not in log


@pytest.mark.parametrize("option", [["--resume"], ["--shard", "0/2"], ["--time", "1:2"]])
def test_what_needs_a_file_is_refused(run, tmp_path, option):
    done = run(*search("-", "out.h5"), *option, status=2, cwd=tmp_path, input="")
    assert "a pipe is read once" in done.stderr and not any(tmp_path.iterdir())
