import numpy as np
import pytest

from graphfit.core.archive import read_archive, write_archive


def test_any_flipped_bit_is_refused_or_changes_nothing(tmp_path):
    path = tmp_path / "saved.npz"
    # Only an array that is longer than the reader's buffer is parsed before its checksum is read.
    arrays = {"long": np.arange(1000.0).reshape(-1, 2), "optional": np.arange(3)}
    write_archive(path, "thing", 1, {"name": "a"}, arrays)
    whole, expected = path.read_bytes(), read_archive(path, "thing", 1)
    long_header, index = whole.index(b"long.npy"), whole.index(b"PK\1\2")
    refused = 0
    for at in [*range(long_header - 30, long_header + 170), *range(index, len(whole))]:
        for bit in (1, 64):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            try:
                found = read_archive(path, "thing", 1)
            except ValueError:
                refused += 1
            else:
                np.testing.assert_equal(found, expected)
    assert refused > 400


@pytest.mark.parametrize("length", [2, 30, -30, -1])
def test_a_truncated_file_is_refused(tmp_path, length):
    path = tmp_path / "saved.npz"
    write_archive(path, "thing", 1, {}, {"values": np.arange(9)})
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match="truncated or damaged"):
        read_archive(path, "thing", 1)
