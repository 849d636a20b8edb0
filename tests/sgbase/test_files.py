import pytest

from sgbase.files import atomic_writer, write_atomic


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "file"
    write_atomic(path, b"old")
    with pytest.raises(OSError, match="new/file"), atomic_writer(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(own.name, own.read_bytes()) for own in path.parent.iterdir()] == [("file", b"old")]
