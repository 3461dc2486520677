"""Cadences of filterbanks and of other programs' tables: roles, vetoes and false events."""

import io
import json
import tarfile

import cadence_scenes
import h5py
import numpy as np
import pandas as pd
import pytest
import survey_scenes

SCAN_S, ROW_S, CHANNEL_HZ, MJD = 318, 18.253611, 2.793968, 60100.25
COARSE_CHANNELS = 4096
DEGREES = {"A": 20, "B": 22, "C": 24, "D": 26}


def hit_lines(hits):
    """`hits` are (Hz at the scan's start, Hz/s, SNR)."""
    return "".join(
        f"1\t{drift:.6f}\t{snr:.3f}\t{hz / 1e6:.6f}\t{hz / 1e6:.6f}\t7\t0\t0\t0\t0\t0\t1\t\n"
        for hz, drift, snr in hits
    )


def read_candidates(path):
    table = pd.read_csv(path, dtype={"flags": object, "reason": object})
    return table.fillna({"flags": "", "reason": ""})


def line(start_hz, drift_hz_s, scans=range(6), snr=40):
    def hits(scan):
        return [(start_hz + drift_hz_s * SCAN_S * scan, drift_hz_s, snr)] * (scan in scans)

    return hits


def near(table, frequency_hz, within_hz=3000):
    return table[(table.frequency_hz - frequency_hz).abs() < within_hz]


@pytest.fixture
def write_tables(tmp_path):
    def write(signals, names="ABACAD", pointings="ABACAD", starts_s=None):
        paths = [tmp_path / f"scan{scan}.dat" for scan in range(len(names))]
        for scan, path in enumerate(paths):
            start_s = starts_s[scan] if starts_s else SCAN_S * scan
            path.write_text(
                f"# File ID: {path.stem}.h5\n# Source:{names[scan]}\n"
                f"# MJD: {MJD + start_s / 86400:.12f}\tRA: 10h15m00s\t"
                f"DEC: {DEGREES[pointings[scan]]}d00m00s\n"
                f"# DELTAT: {ROW_S}\tDELTAF(Hz): {-CHANNEL_HZ}\tobs_length: {16 * ROW_S}\n"
                + hit_lines(
                    hit
                    for each in [line(1.1e9, 1), line(1.9e9, 1), *signals]
                    for hit in each(round(start_s / SCAN_S))
                )
            )
        return paths

    return write


@pytest.fixture
def sift(run, tmp_path):
    def sift(paths, *options):
        done = run("sift", *paths, "--cadence", *options, "-o", tmp_path / "c.csv", "--force")
        return read_candidates(tmp_path / "c.csv"), done.stdout + done.stderr

    return sift


def roles_in(said):
    return [each.split()[2] for each in said.splitlines() if each.startswith("Scan ")]


@pytest.mark.parametrize(
    ("names", "pointings", "first", "warned"),
    [
        ("ABACAD", "ABACAD", "ON", False),
        ("BACADA", "BACADA", "OFF", False),
        ("AAAAAA", "ABABAB", "ON", False),
        ("ABABAB", "AAAAAA", "ON", False),
        ("ABXCAD", "ABACAD", "ON", True),
        (["A_OFF", "A"] * 3, "BABABA", "OFF", False),
    ],
)
def test_roles_follow_times_pointings_and_names(
    write_tables, sift, names, pointings, first, warned
):
    _, said = sift(reversed(write_tables([], names, pointings)))
    assert roles_in(said) == [first, "OFF" if first == "ON" else "ON"] * 3
    assert ("despite its name" in said) == warned


@pytest.mark.parametrize(
    ("names", "starts_s", "cause"),
    [
        ("AAAA", None, "neither source names nor pointings"),
        ("ABABCDCD", None, "not one cadence"),
        ("ABAC", [0, 318, 86400, 86718], "not one cadence"),
        ("ABAC", [0, 318, 0, 954], "not two scans"),
    ],
)
def test_what_is_not_one_cadence_is_refused(run, write_tables, tmp_path, names, starts_s, cause):
    paths = write_tables([], names, names, starts_s)
    assert cause in run("sift", *paths, "--cadence", "-o", tmp_path / "c.csv", status=2).stderr


def test_a_line_that_hops_is_one_transmitter(write_tables, sift):
    hops_hz = [0, 350, -220, 90, 400, -310]
    table, _ = sift(write_tables([lambda scan: [(1420e6 + hops_hz[scan], 0.2, 50)]]))
    (found,) = near(table, 1420e6).itertuples()
    assert (found.flags, found.on_scans, found.off_scans) == ("off_source", 3, 3)
    assert found.reason == "also in scans 2, 4, 6"


def test_a_line_that_crosses_a_tone_in_an_off_scan_is_no_veto(write_tables, sift):
    crossing_s = 3 * SCAN_S + 146
    signals = [line(1420e6, -0.28, (0, 2, 4)), line(1420e6 + 0.1 * crossing_s, -0.38)]
    table, _ = sift(write_tables(signals))
    assert near(table, 1420e6)[["flags", "off_scans"]].values.tolist() == [
        ["", 0],
        ["off_source", 3],
    ]


def test_a_tone_that_runs_straight_through_three_scans_has_not_turned_after_them(
    write_tables, sift
):
    signals = [line(1420e6, 0.6, (0, 2, 4)), line(1420e6 + 80, 0, (5,), snr=15)]
    table, _ = sift(write_tables(signals))
    assert near(table, 1420e6)[["flags", "on_scans"]].values.tolist() == [["", 3]]


def test_a_line_that_turns_between_two_scans_is_one_signal(write_tables, sift):
    later = line(1420e6 + 0.05 * SCAN_S - 0.45 * SCAN_S, 0.45, range(1, 6))
    table, _ = sift(write_tables([line(1420e6, 0.05, (0,)), later]))
    assert near(table, 1420e6)["flags"].tolist() == ["off_source"]


def test_a_comb_is_one_candidate(write_tables, sift):
    teeth = [line(1381e6 + 1000 * tooth, -0.4, (0, 2)) for tooth in range(60)]
    table, _ = sift(write_tables(teeth))
    (comb,) = near(table, 1381e6, 1e5).itertuples()
    assert comb.lines == 60 and comb.spacing_hz == pytest.approx(1000, abs=1)


@pytest.fixture
def sift_rows(run, sift, tmp_path):
    """Sifts rows of a node's cadence, each a scan, Hz from 1.4 GHz, Hz/s, and other columns."""
    paths = survey_scenes.cadence(tmp_path, 0, "A", 5)
    run("search", *paths, "--max-drift", "1", "-o", tmp_path / "found.csv")
    tone = pd.read_csv(tmp_path / "found.csv").iloc[0].to_dict()
    record = json.loads((tmp_path / "found.csv.json").read_text())
    for scan, path in zip(record["inputs"], paths, strict=True):
        scan["searched"][0] |= {"low_hz": 1.3e9, "high_hz": 1.5e9}
        scan["filterbank"]["channels_per_coarse"] = COARSE_CHANNELS
        path.unlink()
    (tmp_path / "found.csv.json").write_text(json.dumps(record))

    def sift_rows(rows):
        pd.DataFrame([tone | each for each in rows]).to_csv(tmp_path / "found.csv", index=False)
        return sift([tmp_path / "found.csv"])[0]

    sift_rows.tone = tone
    return sift_rows


def row(scan, offset_hz, drift_hz_s=-0.5, **changes):
    frequency_hz = 1.4e9 + offset_hz + drift_hz_s * SCAN_S * scan
    return {"input": scan, "frequency_hz": frequency_hz, "drift_hz_s": drift_hz_s} | changes


def test_a_wide_line_that_runs_straight_has_left_its_place(sift_rows):
    rows = [row(scan, 0, -1.7, bandwidth_hz=150, score=500 + (scan == 2)) for scan in (0, 2, 4)]
    table = sift_rows([*rows, row(3, -630, 0, bandwidth_hz=30, steadiness=0.4)])
    assert table[["flags", "on_scans"]].values.tolist() == [["", 3]]


@pytest.mark.parametrize("bandwidth_hz, flags", [(10, "alias"), (3000, "")])
def test_an_alias_is_as_wide_as_its_line(sift_rows, bandwidth_hz, flags):
    coarse_hz = COARSE_CHANNELS * survey_scenes.CHANNEL_HZ
    bright = row(0, coarse_hz, bandwidth_hz=bandwidth_hz, power=50, score=1e6)
    table = sift_rows([row(0, 0, bandwidth_hz=10), bright])
    assert near(table, 1.4e9)["flags"].tolist() == [flags]


def test_among_slow_lines_a_fast_one_is_the_rarer(write_tables, sift):
    random = np.random.default_rng(4)
    places_hz = 1420e6 + 2e4 * np.arange(60) + random.uniform(0, 1e4, 60)
    signals = [line(hz, random.uniform(0.05, 0.2)) for hz in places_hz]
    signals += [line(1420.315e6, 0.1, (0, 2)), line(1420.715e6, 1.5, (0, 2))]
    signals += [line(1.3e9 + 3e5 * k, 0.1 * k, (1, 3), snr=10 + k) for k in (1, 2, 3)]
    table, _ = sift(write_tables(signals))
    slow, fast = (near(table, hz).false_events.item() for hz in (1420.315e6, 1420.715e6))
    assert fast < slow


def test_a_comb_takes_its_far_teeth_and_crowds_all_of_its_band(sift_rows):
    comb = {"lines": 1400, "spacing_hz": 1000, "bandwidth_hz": 48, "power": 50, "score": 1e6}
    rows = [row(scan, 0, **comb) for scan in range(6)]
    rows += [row(0, 1.5e6, bandwidth_hz=40), row(2, 0.2e6 + 40, bandwidth_hz=35)]
    rows += [row(0, -1.4e6, 0.3)]
    rows += [
        row(1, offset_hz, 0.7, score=2 * sift_rows.tone["score"])
        for offset_hz in (2e7, 3.3e7, 4.1e7)
    ]
    table = sift_rows(rows)
    assert table[["flags", "detections"]].values.tolist() == [["off_source", 5], ["crowded", 1]]
    assert table.reason[1].startswith("an OFF scan has")


def test_the_products_of_a_clock_are_one_candidate(write_tables, sift):
    places_hz = np.random.default_rng(1).uniform(1.2e9, 1.8e9, 20)
    products = [line(hz, hz * 1e-9, (0, 2, 4), snr=200) for hz in places_hz]
    table, _ = sift(write_tables([*products, line(1420e6, -0.7, (0, 2, 4))]))
    assert sorted(table[table["flags"] == ""].lines) == [1, 20]


def test_a_faint_sideband_goes_with_its_carrier_if_it_has_a_partner(write_tables, sift):
    def upper_line(*more):
        signals = [line(1420e6, 0.3, snr=400), line(1420.004e6, 0.3, (0, 2, 4), snr=12), *more]
        return near(sift(write_tables(signals))[0], 1420.004e6, 1000).iloc[0]

    assert upper_line()["flags"] == ""
    sideband = upper_line(line(1419.996e6, 0.3, [2], snr=12))
    assert sideband["flags"] == "family" and sideband.reason.startswith("in step with 1420.000")


def passers_by(random, count, low_hz, high_hz):
    """Lines that are each in one scan."""
    return [
        line(random.uniform(low_hz, high_hz), random.uniform(0.1, 3), [random.integers(6)], snr)
        for snr in random.uniform(20, 200, count)
    ]


def test_one_scan_is_enough_in_a_quiet_stretch_and_not_in_a_busy_one(write_tables, sift):
    busy = passers_by(np.random.default_rng(2), 120, 1620e6, 1622e6)
    sky = [line(1420e6, 0.5, [2]), line(1621.0123e6, -0.5, (0, 2, 4))]
    table, _ = sift(write_tables(busy + sky))
    clean = table[table["flags"] == ""]
    assert clean.on_scans.tolist()[:2] == [3, 1] and clean.false_events.is_monotonic_increasing
    assert len(near(clean, 1420e6)) == 1 and len(clean) <= 4
    crowded = table[table["flags"] == "crowded"]
    assert len(crowded) > 50 and crowded.reason.str.contains("within 1 MHz").all()


def test_false_events_count_what_a_cadence_gives_with_no_sky(write_tables, sift):
    counts = []
    for seed in range(8):
        table, _ = sift(write_tables(passers_by(np.random.default_rng(seed), 300, 1.2e9, 1.8e9)))
        counts.append([(table.false_events < limit).sum() for limit in (3, 30)])
    assert np.mean(counts, axis=0) == pytest.approx([3, 30], rel=0.5)


def test_names_stay_text_and_ids_stay_the_same(run, write_tables, sift, tmp_path):
    name = '=HYPERLINK("x"), é'
    paths = write_tables([line(1420e6, 0.5, (0, 2, 4))], [name, "B", name, "C", name, "D"])
    best = sift(paths)[0].iloc[0]
    assert best.source_name == "'" + name and best.file.startswith("scan")
    run("convert", tmp_path / "c.csv", tmp_path / "c.h5")
    run("convert", tmp_path / "c.h5", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "c.csv").read_text()
    assert sift(reversed(paths))[0].id[0] == best.id == "q9pvv986rn"


def test_a_real_cadence_leaves_few_and_keeps_planted_tones(data_dir, sift, tmp_path):
    with tarfile.open(data_dir / "recordings/dat_tables/hip39826.tar.xz") as archive:
        texts = {each.name: archive.extractfile(each).read().decode() for each in archive}
    paths = [tmp_path / name.rpartition("/")[2] for name in sorted(texts)]
    texts = [texts[name] for name in sorted(texts)]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    assert (sift(paths)[0]["flags"] == "").sum() <= 40

    hits_hz = 1e6 * np.loadtxt(io.StringIO("".join(texts)), usecols=3)
    random = np.random.default_rng(3)
    places_hz = random.uniform(hits_hz.min(), hits_hz.max(), 300)
    places_hz = [hz for hz in places_hz if np.abs(hits_hz - hz).min() > 5e4]
    drifts_hz_s = random.uniform(0.05, 2, len(places_hz)) * random.choice([-1, 1], len(places_hz))
    snrs = np.exp(random.uniform(np.log(20), np.log(200), len(places_hz)))
    days = [float(text.split("MJD:")[1].split()[0]) for text in texts]
    for path, text, day in list(zip(paths, texts, days, strict=True))[::2]:
        moved_hz = places_hz + drifts_hz_s * (day - days[0]) * 86400
        path.write_text(text + hit_lines(zip(moved_hz, drifts_hz_s, snrs, strict=True)))
    clean = sift(paths)[0].query("flags == '' and on_scans == 3")
    kept = sum(len(near(clean, hz, 4000)) > 0 for hz in places_hz)
    print(f"{kept} of {len(places_hz)} planted tones stay clean")
    assert kept >= 0.98 * len(places_hz)


def test_a_crowded_cadence_keeps_its_sky(run, sift, tmp_path):
    paths, sky = cadence_scenes.write_cadence(tmp_path, seed=7, coarse=4, channels=1 << 17)
    run("search", *paths, "--max-drift", "4", "-o", tmp_path / "found.h5")
    sift([tmp_path / "found.h5"])
    result = cadence_scenes.score(pd.read_csv(tmp_path / "c.csv"), sky)
    assert result["sky signals kept"] >= 10 and result["false events"] <= 3
    assert result["lost"].keys() <= {"fading"}  # one scan is not enough in a busy band


FAINT = """
source_name = "Tau Ceti"
[filterbank]
channels_per_coarse = 65536
[cadence]
""" + "".join(
    f'[[signal]]\nkind = "tone"\nscans = "on"\noffset_hz = {offset_hz}\n'
    f"drift_hz_s = {0.3 + offset_hz / 1e6}\ncn0_hz = 0.55\n"
    for offset_hz in range(-71000, 71000, 7300)
)


@pytest.fixture(scope="module")
def faint_scans(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faint")
    (folder / "scene.toml").write_text(FAINT)
    run("simulate", folder / "scene.toml", "-o", folder / "scan.h5")
    return sorted(folder.glob("scan_*.h5"))


def test_on_scans_together_show_what_none_shows_alone(run, faint_scans, tmp_path):
    def shortlist(*options):
        run("search", *faint_scans, "--max-drift", "1", *options, "-o", "f.h5", "--force", **here)
        run("sift", "f.h5", "--cadence", "-o", "c.csv", "--force", **here)
        return read_candidates(tmp_path / "c.csv").query("flags == '' and false_alarms < 0.01")

    here = {"cwd": tmp_path}
    apart, together = shortlist(), shortlist("--cadence")
    assert len(apart) + 4 <= len(together) <= 20
    assert (together.on_scans == 3).all() and "cadence" in together.origin.tolist()


def test_shards_of_a_joint_search_give_the_same_rows(run, faint_scans, tmp_path):
    def rows(name, *options):
        search = ["search", *faint_scans, "--cadence", "--max-drift", "1"]
        run(*search, *options, "-o", tmp_path / name)
        return (tmp_path / name).read_text().splitlines()[1:]

    shards = rows("a.csv", "--shard", "0/2") + rows("b.csv", "--shard", "1/2")
    assert sorted(shards) == sorted(rows("all.csv")) and any("cadence" in row for row in shards)


def test_a_candidate_with_blank_off_scans_says_that_it_is_unchecked(run, sift, tmp_path):
    paths, _ = cadence_scenes.write_cadence(tmp_path, seed=8, coarse=1, channels=1 << 16)
    for path in paths[1::2]:
        with h5py.File(path, "r+") as file:
            file["data"][...] = 0
    run("search", *paths, "--max-drift", "4", "-o", tmp_path / "found.h5")
    clean = sift([tmp_path / "found.h5"])[0].query("flags == ''")
    assert len(clean) >= 3 and clean.off_scans.isna().all()
    assert (clean.reason == "unchecked: no OFF scan covers it").all()


def test_recovery_on_a_cadence_counts_what_survives_sifting(run, faint_scans):
    options = ["--cn0", "0.1,5", "--drifts", "0.7", "--trials", "6", "--max-drift", "1", "--json"]
    report = json.loads(run("bench", "recovery", "--recording", *faint_scans, *options).stdout)
    assert [row["survived"] for row in report["rows"]] == [0, 6]
