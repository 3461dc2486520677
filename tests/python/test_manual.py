"""What the manual and --help tell a user to type must work.

Every sh and python block of a page is run in order in one scratch folder. The line
<!-- not tested --> just above a block skips it, and <!-- file: NAME --> saves it as NAME.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    "README.md",
    "docs/python.md",
    "docs/seticore.md",
    *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/tutorial*")),
]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page_run(page, program, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/multibeam").symlink_to(program)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "build"), prepend=os.pathsep)
    if page == "docs/seticore.md":  # it takes the scene of another page
        Path("array.toml").write_text(
            BLOCK.search((ROOT / "docs/tutorial-array.md").read_text())[3]
        )
    names = {}
    ran = 0
    for mark, language, code in BLOCK.findall((ROOT / page).read_text()):
        if mark.startswith("file: "):
            Path(mark.removeprefix("file: ")).write_text(code)
        elif mark != "not tested" and language in ("sh", "bash"):
            subprocess.run(["bash", "-euc", code], check=True)
            ran += 1
        elif mark != "not tested" and language == "python":
            if "import multibeam" in code:
                pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
            exec(compile(code, page, "exec"), names)
            ran += 1
    assert ran > 0


def test_every_help_has_an_example_of_its_own_options(run):
    commands = [[]]
    for command in commands:
        usage, _, example = run(*command, "--help").stdout.partition("Example:")
        assert " ".join(["multibeam", *command]) in example, command
        listed = re.findall(r"^  (\w+)", usage.lower().partition("subcommands:")[2], re.MULTILINE)
        commands += [[*command, name] for name in listed]
        if not listed:
            for option in re.findall(r" (--?[a-z][a-z0-9-]*)", example):
                assert re.search(rf"[ ,]{option}\b", usage), (command, option)
    assert ["search"] in commands and ["bench", "pipeline"] in commands


def test_every_setting_is_in_the_manual():
    keys = re.findall(r"^(\w+) =", (ROOT / "data/presets/quick.toml").read_text(), re.MULTILINE)
    manual = (ROOT / "docs/settings.md").read_text()
    assert keys and [key for key in keys if f"`{key}`" not in manual] == []


def test_version_names_the_commit_the_engines_and_the_libraries(run):
    first, engines, libraries = run("--version").stdout.splitlines()
    assert re.fullmatch(r"multibeam [\d.]+ \(commit [\w-]+\)", first)
    assert engines.startswith("engines: cpu")
    assert re.search(r"HDF5 \d.*libarchive \d", libraries)


def test_the_example_builds_against_an_installed_copy(program, tmp_path):
    def output_of(*command):
        return subprocess.check_output(command, text=True, cwd=tmp_path)

    if not (program.parent / "cmake_install.cmake").exists():
        pytest.skip("the program is not in a build folder")
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    output_of("cmake", "--install", program.parent, "--prefix", prefix)
    source = prefix / "share/doc/multibeam/examples/cmake"
    output_of("cmake", "-S", source, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    found = re.findall(r"(\d+) Hz, \+0.5 Hz/s, on the shortlist", output_of(build / "find_tone"))
    assert [int(hz) for hz in found] == [1_420_001_000]
