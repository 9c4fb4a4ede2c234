import errno

import pytest

from heistjax import InputError, TransientError
from heistjax._util.files import atomic_write, locked
from heistjax.errors import error_context


def write(path, meanwhile=lambda: None, **options):
    with atomic_write(path, **options) as file:
        file.write(b"new")
        meanwhile()


def test_a_file_appears_only_when_it_is_whole(tmp_path):
    path, seen = tmp_path / "deep" / "file", []
    write(path, lambda: seen.append(path.exists()))
    assert (seen, path.read_bytes(), list(path.parent.iterdir())) == ([False], b"new", [path])


def test_an_interruption_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write(path, interrupt, overwrite=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_a_file_is_overwritten_only_on_request(tmp_path):
    path = tmp_path / "file"
    with pytest.raises(InputError, match="already exists"):
        write(path, lambda: path.write_bytes(b"theirs"))
    with pytest.raises(InputError, match="already exists"):
        write(path)
    assert path.read_bytes() == b"theirs"
    write(path, overwrite=True)
    assert path.read_bytes() == b"new"


def test_a_place_that_cannot_be_written_is_bad_input(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        write(tmp_path / "file" / "below")


def test_a_folder_has_one_user_at_a_time(tmp_path):
    for _ in range(2):
        with locked(tmp_path, "one"), pytest.raises(InputError, match="one is using"):
            locked(tmp_path, "one").__enter__()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("number", "transient"), [(errno.ENOSPC, True), (errno.EACCES, False)])
def test_only_a_full_disk_is_worth_another_try_wherever_it_is_met(tmp_path, number, transient):
    def fail():
        raise OSError(number, "no")

    with pytest.raises(InputError, match=r"^side a: cannot write") as met, error_context("side a"):
        write(tmp_path / "file", fail)
    assert isinstance(met.value, TransientError) == transient


def test_a_folder_in_use_is_worth_another_try(tmp_path):
    with locked(tmp_path, "one"), pytest.raises(TransientError), locked(tmp_path, "another"):
        pass
