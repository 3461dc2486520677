"""A row says how it was found, and its flux follows from that."""

import numpy as np
import pandas as pd
import pytest

RATE_HZ, CENTER_HZ = 9765.625 / 4, 1420e6
SEARCH = ["--device", "cpu", "--threads", "1", "--max-drift", "0.5", "--set", "carrier_thresh=45"]
# C/N0, how far it wanders, and what finds it.
SORTS = [
    (0.9, 0, "follow_up"),
    (6, 0, "detector"),
    (3000, 0, "removed_line"),
    (3000, 4, "removed_line"),
]
TONES = [(-1100 + 90.37 * i, 0.4 * np.sin(i + 1), *SORTS[i % 4]) for i in range(24)]


def signal(kind, **keys):
    return f'[[signal]]\nkind = "{kind}"\n' + "".join(f"{k} = {v}\n" for k, v in keys.items())


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    """Results with and without merging. The recording is gone, so sift has only the rows."""
    folder = tmp_path_factory.mktemp("origin")
    scene = f"sample_rate_hz = {RATE_HZ}\nsamples = {1 << 18}\n"
    scene += signal("tone", offset_hz=1150, cn0_hz=9000, start_s=30, end_s=36)
    for offset_hz, drift_hz_s, cn0_hz, wander_hz, _ in TONES:
        scene += signal(
            "tone", offset_hz=offset_hz, drift_hz_s=drift_hz_s, cn0_hz=cn0_hz, wander_hz=wander_hz
        )
    (folder / "scene.toml").write_text(scene)
    run("simulate", "scene.toml", "-o", "scan.h5", cwd=folder)
    for merge in "true", "false":
        run(
            "search",
            "scan.h5",
            *SEARCH,
            "--set",
            f"merge={merge}",
            "-o",
            f"{merge}.csv",
            cwd=folder,
        )
    (folder / "scan.h5").unlink()
    return folder


def sifted(run, path):
    output = path.with_suffix(".candidates.csv")
    run("sift", path, "--sefd", "1", "-o", output, "--force")
    return pd.read_csv(output)


def rows_of_tones(candidates):
    def row_of(offset_hz, drift_hz_s, *_):
        track_hz = CENTER_HZ + offset_hz + drift_hz_s * candidates.time_s
        return candidates[(candidates.frequency_hz - track_hz).abs() < 8].significance.idxmax()

    return candidates.loc[[row_of(*tone) for tone in TONES]]


@pytest.mark.parametrize("merge", ["true", "false"])
def test_each_tone_has_its_origin(run, folder, merge):
    candidates = sifted(run, folder / f"{merge}.csv")
    assert rows_of_tones(candidates).origin.tolist() == [tone[-1] for tone in TONES]
    burst = candidates[(candidates.frequency_hz - CENTER_HZ - 1150).abs() < 3].iloc[0]
    assert (burst.kind, burst.origin) == ("spike", "removed_line")


def test_a_flux_is_true_with_and_without_merging(run, folder):
    merged, unmerged = (
        rows_of_tones(sifted(run, folder / f"{merge}.csv")).flux_w_m2.to_numpy() / 1e-26
        for merge in ("true", "false")
    )
    assert unmerged == pytest.approx(merged, rel=0.05)
    # Six tones of each sort, of which a detector's scatter by 16% and the faintest by 15%.
    true_hz = [cn0_hz for cn0_hz, *_ in SORTS]
    assert merged.reshape(6, 4).mean(axis=0) == pytest.approx(true_hz, rel=0.15)


@pytest.mark.parametrize("digits", ["%.17g", "%.15g"])
def test_rows_without_the_column_get_the_same_origins(run, folder, tmp_path, digits):
    rows = pd.read_csv(folder / "true.csv")
    rows.drop(columns="origin").to_csv(tmp_path / "old.csv", index=False, float_format=digits)
    (tmp_path / "old.csv.json").write_bytes((folder / "true.csv.json").read_bytes())
    stated = sifted(run, folder / "true.csv")
    assert sifted(run, tmp_path / "old.csv").origin.tolist() == stated.origin.tolist()
