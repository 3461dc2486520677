"""`--sefd` and `--distance` from a table by target, and the limits in a result's record."""

import json

import pandas as pd
import pytest
from survey_scenes import SEARCH, cadence


@pytest.fixture(scope="module")
def sift(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("targets")
    run("search", *cadence(folder, 0, "HIP 1", 5), *SEARCH, "-o", folder / "found.h5")

    def sift(table, status=0):
        (folder / "t.csv").write_text(table)
        options = ["--sefd", folder / "t.csv", "--distance", folder / "t.csv", "--force"]
        done = run(
            "sift",
            folder / "found.h5",
            "--cadence",
            *options,
            "-o",
            folder / "c.csv",
            status=status,
        )
        if status != 0:
            return done.stderr
        (limit,) = json.loads((folder / "c.csv.json").read_text())["limits"]
        return limit, pd.read_csv(folder / "c.csv").iloc[0]

    return sift


@pytest.mark.parametrize(
    "table",
    [
        "target,sefd_jy,distance_pc\nother,1,2\nHIP 1,10,1500\n",
        "\ufeffStars\r\n\r\nDist. err;Dist. [kpc];Star;SEFD (Jy)\r\n0,1;1,5;hip_1;10\r\n;;;\r\n",
        "# name\tsefd\tdistance\nHIP1\t10 Jy\t1.5kpc\n",
        "id,source name,sefd,distance\n,,Jy,(kpc)\n7,HIP 1,10,1.5\n7,HIP 1,10,1.5\n8,x,,\n",
    ],
)
def test_a_table_gives_the_fluxes_and_the_limits(sift, table):
    limit, best = sift(table)
    assert (limit["target"], limit["sefd_jy"], limit["distance_pc"]) == ("HIP 1", 10, 1500)
    assert limit["flux_w_m2"] == pytest.approx(limit["cn0_hz"] * 1e-25, rel=1e-9, abs=0)
    assert limit["fast_cn0_hz"] > limit["cn0_hz"]
    assert best.eirp_w / best.flux_w_m2 == pytest.approx(limit["eirp_w"] / limit["flux_w_m2"])


@pytest.mark.parametrize(
    "table, cause",
    [
        ("HIP 1,10,5\n", "lacks headings"),
        ("target,sefd,distance\nHIP 1,10,5 AU\n", 't.csv:2: "5 AU" is no distance'),
        ("target,sefd,distance\nHIP 1,-1,5\n", '"-1" is no sefd'),
        ("target,sefd,distance\nHIP 1,10,5\nhip1,10,6\n", "another value in an earlier row"),
    ],
)
def test_a_table_that_is_unclear_is_refused(sift, table, cause):
    assert cause in sift(table, status=2)
