"""One message of the library, as each front end spells it."""

import pytest


@pytest.fixture
def bare(tmp_path):
    path = tmp_path / "odd`name`.bin"
    path.write_bytes(bytes(range(256)))
    return path


def test_the_command_line_names_flags(run, bare, tmp_path):
    error = run("info", bare, status=2).stderr
    assert "--datatype and --sample-rate" in error and bare.name in error
    (tmp_path / "old.h5").touch()
    convert = ["convert", bare, tmp_path / "old.h5", "--datatype", "cu8", "--sample-rate", 1]
    assert "add --force to" in run(*convert, status=2).stderr


def test_python_names_keywords(bare):
    multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")
    with pytest.raises(multibeam.InputError, match="odd`name`.*datatype= and sample_rate_hz="):
        multibeam.open(bare)
