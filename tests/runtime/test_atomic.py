import os
import zipfile

import pytest

from sparsetc._runtime.atomic import WriteError, atomic_write, check_writable

needs_descriptors = pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    path.chmod(0o600)
    with atomic_write(path) as stream:
        stream.write(b"new")
        stream.flush()
        assert path.read_bytes() == b"old"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert os.listdir(tmp_path) == ["a"]


@needs_descriptors
@pytest.mark.parametrize("linked", [False, True])
def test_an_open_file_is_appended_to_and_not_replaced(tmp_path, linked):
    (tmp_path / "all").write_bytes(b"old ")
    with open(tmp_path / "all", "ab") as held:
        path = f"/dev/fd/{held.fileno()}"
        if linked:
            os.symlink(path, path := tmp_path / "link")
        check_writable(path)
        with atomic_write(path) as stream:
            stream.write(b"new")
        held.write(b" last")
    assert (tmp_path / "all").read_bytes() == b"old new last"


@needs_descriptors
def test_an_archive_survives_being_appended(tmp_path):
    with (
        open(tmp_path / "a", "ab") as held,
        atomic_write(f"/dev/fd/{held.fileno()}") as stream,
        zipfile.ZipFile(stream, "w") as archive,
    ):
        archive.writestr("name", "rose")
    with zipfile.ZipFile(tmp_path / "a") as archive:
        assert archive.read("name") == b"rose"


@needs_descriptors
def test_a_file_that_is_open_for_reading_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with open(tmp_path / "a", "rb") as held, pytest.raises(WriteError):
        check_writable(f"/dev/fd/{held.fileno()}")
