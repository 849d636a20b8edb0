import codecs
import gzip

import pytest

from sgbase import jsonio
from sgbase.errors import UserError


@pytest.mark.parametrize("name", ["values.json", "values.json.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    jsonio.write_json(tmp_path / name, {"é": [1, 2]}, indent=2)
    assert jsonio.read_json(tmp_path / name, dict[str, list[int]]) == {"é": [1, 2]}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_marks_and_loose_numbers_are_read_whatever_the_name(tmp_path, pack):
    (tmp_path / "values").write_bytes(pack(codecs.BOM_UTF8 + b'[1, 2.0, "3"]\r\n'))
    assert jsonio.read_json(tmp_path / "values", list[int]) == [1, 2, 3]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_compressed_or_not(tmp_path, pack):
    (tmp_path / "large").write_bytes(pack(b" " * (1 << 20) + b"1"))
    assert jsonio.read_json_bytes(tmp_path / "large", (1 << 20) + 1).endswith(b"1")
    with pytest.raises(UserError, match="larger than the limit of 1 MiB"):
        jsonio.read_json_bytes(tmp_path / "large", 1 << 20)


def test_a_gzip_file_that_grows_too_much_is_refused_before_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonio, "_ANY_EXPANSION_BYTES", 1 << 20)
    (tmp_path / "large").write_bytes(gzip.compress(b" " * (8 << 20))[:-20])
    with pytest.raises(UserError, match="limit of 1 MiB for a gzip file of its size"):
        jsonio.read_json_bytes(tmp_path / "large")
