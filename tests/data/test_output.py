import os

import pytest

from likeliest.data import write_atomically
from likeliest.errors import DataError


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_text("old")
    return tmp_path / "old"


def test_replacing_keeps_permissions(old):
    old.chmod(0o600)
    write_atomically(old, "é", protect=["-"])
    assert old.read_bytes() == "é".encode()
    assert old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_protected_under_any_name(old, link):
    link(old, old.with_name("alias"))
    with pytest.raises(DataError, match="is an input"):
        write_atomically(old.with_name("alias"), b"new", protect=[old])
    assert old.read_text() == "old"


def test_a_failed_write_leaves_only_the_old_file(old, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(DataError, match="No space left"):
        write_atomically(old, b"new")
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "message"), [("", "folder"), ("absent/a", "No such file")])
def test_places_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(DataError, match=message):
        write_atomically(tmp_path / name, b"new")
