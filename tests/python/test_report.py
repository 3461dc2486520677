"""The report, as a browser draws it."""

import base64
import csv
import html
import io
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import cadence_scenes
import numpy as np
import pytest
import sift_scenes as scenes

BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
MARKUP = "</script><img src=x onerror='document.title=1'> /* data */ & \u00e9"
SCENE = f"""
source_name = "{MARKUP}"
start_time = 2026-01-01T00:00:00Z
samples = 262144
beam_width_deg = 0.05
beam = [{{name = "<b>one</b>", ra_deg = 1, dec_deg = 0}}, {{name = "two", ra_deg = 1, dec_deg = 1}}]
signal = [
  {{kind = "tone", beams = [0], offset_hz = 1000, drift_hz_s = 0.7, cn0_hz = 12}},
  {{kind = "pulses", beams = [1], offset_hz = -3052, period_s = 0.8, width_s = 0.05, cn0_hz = 300}},
  {{kind = "tone", offset_hz = -500, drift_hz_s = -0.4, cn0_hz = 5000}},
]
"""
SEARCH = ["--max-drift", "1", "--kinds", "carrier,pulse", "--set", "fft_lengths=[256,16384]"]
SEARCH += ["--set", "carrier_thresh=26", "--set", "pulse_thresh=28"]


def make_report(shop, scene, *options):
    shop.simulate("sky", scene)
    shop.sift(shop.search("sky", *options))
    shop.run("report", "candidates.h5", "-o", "report.html")
    return shop.folder / "report.html"


@pytest.fixture(scope="module")
def page(program, tmp_path_factory):
    return make_report(scenes.Workshop(program, tmp_path_factory.mktemp("report")), SCENE, *SEARCH)


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text())[1])


def in_browser(page, body):
    """What the JavaScript function `body` returns once the page is drawn, with no errors."""
    if BROWSER is None:
        pytest.skip("no Chromium")
    listen = "<script>errors = []; onerror = (message) => errors.push(message)</script>"
    probe = f"""<script>
      const all = (selector) => [...document.querySelectorAll(selector)];
      const texts = (selector) => all(selector).map((node) => node.textContent);
      const answer = (() => {{ {body} }})();
      document.body.replaceChildren(JSON.stringify({{ answer, errors }}));</script>"""
    copy = page.with_name("probed.html")
    text = page.read_text().replace("<body>", "<body>" + listen, 1)
    copy.write_text(text.replace("</body>", probe + "</body>"))
    command = [BROWSER, "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
    command += ["--disable-background-networking", f"--user-data-dir={page.parent / 'profile'}"]
    done = subprocess.run([*command, copy.as_uri()], capture_output=True, text=True, timeout=120)
    result = json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.S)[1]))
    assert result["errors"] == []
    return result["answer"]


def peak_of(curve):
    low, high = curve["x"]
    return low + (np.argmax(curve["y"]) + 0.5) * (high - low) / len(curve["y"]), max(curve["y"])


def card_near(data, offset_hz):
    frequencies_hz = np.array(data["candidates"]["frequency_hz"]) - scenes.CENTER_HZ
    position = np.argmin(np.abs(frequencies_hz - offset_hz))
    return next(each for each in data["cards"] if each["candidate"] == position)


def test_the_page_names_nothing_outside_itself(page):
    assert not re.search(r"https?:|\b(src|href)=\"(?!data:)|@import|url\(", page.read_text())


def test_pictures_show_each_signal_where_it_is(page):
    data = data_of(page)
    own, other = card_near(data, 1000)["panels"]
    offset_hz, power = peak_of(own["spectrum"])
    assert abs(offset_hz) < 0.7 and power > 5
    assert peak_of(other["spectrum"])[1] < 2.5
    assert peak_of(card_near(data, -3052)["profile"])[1] > 4

    waterfall = card_near(data, -500)["waterfall"]
    levels = np.frombuffer(base64.b64decode(waterfall["levels"]), np.uint8)
    columns = levels.reshape(waterfall["rows"], -1).argmax(axis=1)
    column_hz = np.ptp(waterfall["frequency_hz"]) / waterfall["columns"]
    row_s = np.ptp(waterfall["time_s"]) / waterfall["rows"]
    slope = np.polyfit(np.arange(len(columns)), columns, 1)[0]
    assert slope * column_hz / row_s == pytest.approx(-0.4, abs=0.03)


def test_a_browser_draws_sorts_and_filters_it(page):
    seen = in_browser(
        page,
        """
        const ranks = () => texts("tbody td:first-child").join("");
        const choose = (id, value) => {
          Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("input"));
          return ranks();
        };
        const markup = all("main")[0].innerHTML.replace(/data:[^"]*/g, "");
        const seen = { title: texts("h1")[0], injected: all("img, b").length, ranks: ranks(),
          pictures: all("article").map((card) => card.querySelectorAll("image").length),
          axes: all("svg[role=img]").map((plot) => plot.getAttribute("aria-label")),
          broken: /NaN|undefined|Infinity/.test(markup) };
        all("th button").find((button) => button.textContent.startsWith("Frequency")).click();
        seen.frequencies = texts("tbody td:nth-child(4)").map(Number);
        seen.flagged = choose("flag", "multibeam");
        choose("flag", "");
        seen.beamOne = texts("tbody td:nth-child(2)", choose("filter", "<b>one</b> clean"));
        return seen;
        """,
    )
    assert seen["title"] == MARKUP and seen["injected"] == 0 and not seen["broken"]
    assert seen["ranks"] == "123" and seen["flagged"] == "3" and seen["beamOne"] == ["carrier"]
    assert seen["frequencies"] == sorted(seen["frequencies"])
    assert seen["pictures"] == [6, 6, 6]
    assert all(re.fullmatch(r".+ \(.+\) against .+ \(.+\)", axes) for axes in seen["axes"])


def test_a_moved_recording_is_named_and_can_be_found_again(program, tmp_path):
    shop = scenes.Workshop(program, tmp_path)
    page = make_report(shop, SCENE, *SEARCH)
    (tmp_path / "archive").mkdir()
    (tmp_path / "sky.h5").rename(tmp_path / "archive" / "sky.h5")
    pictures = data_of(page)["cards"]
    shop.run("report", "candidates.h5", "-o", "found.html", "--recordings", "archive")
    assert data_of(tmp_path / "found.html")["cards"] == pictures

    assert "sky.h5" in shop.run("report", "candidates.h5", "-o", page, "--force").stderr
    warnings, rows = in_browser(page, 'return [texts("#warnings p"), all("tbody tr").length];')
    assert "sky.h5: the recording was not found" in warnings[0] and rows == 3


def test_a_tone_in_a_wide_band_is_pictured(program, tmp_path):
    scene = "sample_rate_hz = 250e3\nduration_s = 14\n[[signal]]\nkind = 'tone'\n"
    scene += "offset_hz = -81234\ndrift_hz_s = 0.5\ncn0_hz = 25"
    options = ["--max-drift", "1", "--frequency", "1419.918MHz:1419.919MHz"]
    page = make_report(scenes.Workshop(program, tmp_path), scene, *options)
    offset_hz, power = peak_of(card_near(data_of(page), -81234)["panels"][0]["spectrum"])
    assert abs(offset_hz) < 1 and power > 5


def test_no_candidates_still_make_a_page(program, tmp_path):
    page = make_report(scenes.Workshop(program, tmp_path), "samples = 65536", *SEARCH)
    message, pictures = in_browser(page, 'return [texts("#empty")[0], all("image").length];')
    assert message == "The search found nothing." and pictures == 2


def test_detections_are_sent_to_sift_first(run, page):
    output = page.with_name("refused.html")
    assert "sift" in run("report", page.with_name("sky.found.h5"), "-o", output, status=2).stderr
    assert not output.exists()


def test_a_cadence_is_drawn_with_its_drift_and_can_be_saved(run, tmp_path):
    paths, _ = cadence_scenes.write_cadence(tmp_path, seed=9, coarse=1, channels=1 << 16)
    run("search", *paths, "--max-drift", "4", "-o", "found.h5", cwd=tmp_path)
    run("sift", "found.h5", "--cadence", "-o", "best.h5", cwd=tmp_path)
    run("report", "best.h5", "--top", "1", "-o", "report.html", cwd=tmp_path)
    data = data_of(tmp_path / "report.html")
    card = data["cards"][0]
    peaks_hz = []
    for picture in (panel["as_recorded"] for panel in card["panels"][::2]):
        levels = np.frombuffer(base64.b64decode(picture["levels"]), np.uint8)
        spectrum = levels.reshape(picture["rows"], -1).mean(axis=0)
        middle = np.convolve(spectrum, np.hanning(len(spectrum) // 4), "same").argmax()
        peaks_hz.append(np.linspace(*picture["frequency_hz"], len(spectrum))[middle])
    drift_hz_s = (peaks_hz[2] - peaks_hz[0]) / (4 * cadence_scenes.SCAN_S)
    assert drift_hz_s == pytest.approx(data["candidates"]["drift_hz_s"][0], rel=0.15)

    seen = in_browser(
        tmp_path / "report.html",
        """
        const saved = {};
        download = (name, type, text) => saved[name.split(".").pop()] = text;
        for (const button of all("button")) if (/^Save/.test(button.textContent)) button.click();
        return { saved, labels: texts("article .on-picture").slice(0, 6) };
        """,
    )
    assert seen["labels"] == [
        f"Scan {scan + 1} · {'OFF' if scan % 2 else 'ON'} · {name}"
        for scan, name in enumerate("ABACAD")
    ]
    assert ElementTree.fromstring(seen["saved"]["svg"]).tag.endswith("svg")
    rows = list(csv.DictReader(io.StringIO(seen["saved"]["csv"])))
    assert [row["id"] for row in rows] == data["candidates"]["id"]
