import errno
import os

import pytest

from graphfit.core.files import atomic_write, check_output


@pytest.mark.skipif(os.name == "nt", reason="needs pipes and links")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: os.mkfifo(path), "is a pipe"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.symlink_to("gone/out.csv"), "there is no folder"),
        (lambda path: path.symlink_to("in.csv"), "is the input"),
        (lambda path: [path.touch(), path.with_name("~$out.csv").touch()], "is open"),
        (lambda path: [path.touch(), path.with_name(".~lock.out.csv#").touch()], "is open"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_by_name(tmp_path, make, message):
    (tmp_path / "in.csv").touch()
    make(tmp_path / "out.csv")
    with pytest.raises(ValueError, match=f"out.csv: .*{message}"):
        check_output(tmp_path / "out.csv", None, tmp_path / "in.csv")


def test_a_disk_that_fills_up_is_reported_with_the_users_file_and_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match=r"No space.*out\.csv"), atomic_write(tmp_path / "out.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not list(tmp_path.iterdir())
