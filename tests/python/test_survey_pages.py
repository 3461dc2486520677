"""`review` and a survey's report, in a real browser."""

import csv
import http.client
import json
import resource
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from survey_scenes import DAY_S, SEARCH, TONE_HZ, cadence
from test_report import BROWSER

NAME = "=<img src=x onerror=a()>\"'"
NOTE = '</script><b>é</b> "x" \'); DROP TABLE verdicts; --'


@pytest.fixture
def page():
    if BROWSER is None:
        pytest.skip("no Chromium")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


@pytest.fixture
def three(run, tmp_path):
    """A survey with three on its shortlist, sifted again after its recordings were deleted."""
    for day, name in enumerate([NAME, "B", "C"]):
        cadence(tmp_path / "data", day * DAY_S, name, 3 + 3 * day, TONE_HZ + 1000 * day)
    cadence(tmp_path / "data", 3 * DAY_S, "D", 15, TONE_HZ - 3000, local=True)
    run("survey", tmp_path / "data", *SEARCH, "-o", tmp_path / "s")
    shutil.rmtree(tmp_path / "data")
    run("survey", tmp_path / "s", "--sefd", "10", "--distance", "5", "-o", tmp_path / "s")
    return tmp_path / "s"


@pytest.fixture
def review(program):
    @contextmanager
    def review(store, *options, most_bytes=resource.RLIM_INFINITY):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        command = [program, "review", store, *options]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, preexec_fn=limit
        ) as server:
            try:
                yield server, server.stdout.readline().split()[1]
            finally:
                server.kill()

    return review


def ask(address, path="/", body=None, query=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    text = None if body is None else json.dumps(body)
    target = f"{path}?{parts.query if query is None else query}"
    connection.request("GET" if body is None else "POST", target, text, headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode()


def test_keys_give_verdicts_and_take_them_back(page, three, review, listed):
    ids = listed(three).id.tolist()

    def press(key, place, left):
        page.keyboard.press(key)
        expect(page.locator("#card")).to_have_attribute("aria-busy", "false")
        expect(page.locator("article")).to_have_attribute("data-name", ids[place])
        expect(page.locator("#counts dd").last).to_have_text(str(left))

    with review(three) as (server, address):
        page.goto(address)
        press("Control+i", 0, 3)
        assert page.get_by_label("The scans").locator("image").count() == 6
        press("i", 1, 2)
        press("n", 1, 2)
        page.keyboard.type(NOTE)
        press("Enter", 1, 2)
        press("k", 2, 1)
        press("u", 1, 2)
        expect(page.locator("#note")).to_have_value(NOTE)
        press("f", 2, 1)
        page.reload()
        press("Shift", 2, 1)
        press("ArrowLeft", 1, 1)
        expect(page.get_by_role("button", pressed=True)).to_contain_text("Follow up")
        press("ArrowRight", 2, 1)
        page.locator("#note").fill("typed")
        page.get_by_role("button", name="Known source").click()
        press("Shift", 2, 0)
        server.send_signal(signal.SIGINT)
        assert server.wait(10) == 0
        press("i", 2, 0)
        expect(page.get_by_role("alert")).to_contain_text("the server has stopped")
    assert listed(three)[["verdict", "note"]].fillna("").values.tolist() == [
        ["interference", ""],
        ["follow_up", NOTE],
        ["known_source", "typed"],
    ]


def test_only_its_own_page_is_answered(run, three, review, listed):
    verdict = {"id": listed(three).id[0], "verdict": "interference"}
    with review(three) as (_, address):
        port = urlsplit(address).port
        for path, body in [("/", None), ("/card", None), ("/mark", verdict)]:
            for wrong in [
                {"query": ""},
                {"query": "token=" + "0" * 32},
                {"Host": f"example.org:{port}"},
                {"Host": f"localhost.example.org:{port}"},
                {"Origin": "http://example.org"},
                {"Origin": f"http://127.0.0.1:{port + 1}"},
                {"Origin": "null"},
            ]:
                assert ask(address, path, body, **wrong)[0] == 403, (path, wrong)
        assert ask(address, Host="localhost:9000", Origin="http://localhost:9000")[0] == 200
        for body in ([], {"id": 1}, verdict | {"id": "' OR 1"}, verdict | {"verdict": "ET"}):
            assert ask(address, "/mark", body)[0] == 400
        listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()]
        assert {each for each in listening if each.endswith(f":{port:04X}")} == {
            f"0100007F:{port:04X}"
        }
        assert "cannot be used" in run("review", three, "--port", port, status=2).stderr
    assert not (three / "verdicts").exists()
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with review(three, "--port", str(port)) as (_, other):
        assert urlsplit(other).port == port and urlsplit(other).query != urlsplit(address).query


def test_kills_and_full_disks_lose_no_verdict_that_was_answered(three, review, listed):
    random = np.random.default_rng(3)
    own = listed(three).id[0]
    sent = saved = 0
    for turn in range(40):
        most_bytes = int(2 ** random.uniform(4, 14)) if turn >= 30 else resource.RLIM_INFINITY
        with review(three, most_bytes=most_bytes) as (server, address):
            killing = threading.Timer(random.uniform(0, 0.05) if turn < 30 else 30, server.kill)
            killing.start()
            with suppress(OSError, http.client.HTTPException):
                while ask(address, "/mark", {"id": own, "note": str(sent := sent + 1)})[0] == 200:
                    saved = sent
                assert turn >= 30
            killing.cancel()
        assert saved <= listed(three).note.fillna(0)[0] <= sent
    assert saved > 0


def test_python_serves_for_as_long_as_the_survey_lives(three):
    multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
    survey = multibeam.Survey(three)
    address = survey.review()
    assert survey.candidates()["id"][0] in ask(address)[1]
    del survey
    with pytest.raises(ConnectionError):
        ask(address)


def test_the_report_has_the_targets_the_counts_and_the_shortlist(page, run, three, listed):
    ids = listed(three).id.tolist()
    run("mark", three, ids[0], "--verdict", "interference", "--note", NOTE)
    run("report", three, "--top", "2", "-o", three.parent / "survey.html")
    page.goto((three.parent / "survey.html").as_uri())

    def saved(button):
        with page.expect_download() as download:
            button.click()
        return Path(download.value.path()).read_text()

    def rows(selector):
        return list(csv.DictReader(saved(page.locator(selector)).splitlines()))

    targets, wanted = rows("#targets-save"), listed(three, "--targets")
    assert list(targets[0]) == list(wanted) and [row["target"] for row in targets] == [
        "'" + NAME,
        *"BCD",
    ]
    assert [float(row["limit_eirp_w"]) for row in targets] == pytest.approx(
        wanted.limit_eirp_w.tolist()
    )
    expect(page.locator("#targets-table td").first).to_have_text(NAME)
    left = {row["step"]: int(row["left"]) for row in rows("#steps-save")}
    assert left["Joined into candidates"] == len(listed(three, "--all"))
    assert list(left.values())[-3:] == [3, 2, 2]
    assert [(row["id"], row["note"]) for row in rows("#save")] == [
        *zip(ids, [NOTE, "", ""], strict=True)
    ]
    assert page.locator("article").count() == 2 and page.locator("article image").count() > 24
    assert page.locator("img, td b").count() == 0
    for figure in page.locator("#histograms figure").all():
        drawing = ElementTree.fromstring(saved(figure.locator("button")))
        assert [
            part.get("d") != "" for part in drawing.iter() if "bars" in part.get("class", "")
        ] == [True] * 2
    assert page.locator("#histograms figure").count() == 3
