"""Reading and writing JSON files, plain or gzipped."""

import codecs
import gzip
import io
import zlib
from pathlib import Path
from typing import Any

import msgspec

from sgbase.errors import UserError
from sgbase.files import StrPath, write_atomic

MAX_JSON_BYTES = 4 << 30
# Real JSON shrinks 30-fold at most. Holding gzip files to this spares inflating gigabytes only to refuse them.
MAX_EXPANSION = 100
MAX_DEPTH = 100
_ANY_EXPANSION_BYTES = 512 << 20
_QUICK_GZIP_BYTES = 16 << 20  # from here, packing well would take longer than the scoring does
_GZIP_MAGIC = b"\x1f\x8b"


def read_json_bytes(path: StrPath, limit: int = MAX_JSON_BYTES) -> bytes:
    """The JSON text of a file, decompressed and without a byte-order mark.

    Refuses more than `limit` bytes, and a gzip file that grows past both 512 MiB and `MAX_EXPANSION` times its size.
    """
    too_large = UserError(f"{path}: larger than the limit of {limit >> 20:,} MiB of JSON")
    if Path(path).stat().st_size > limit:
        raise too_large
    data = Path(path).read_bytes()
    if data.startswith(_GZIP_MAGIC):
        room = min(limit, max(MAX_EXPANSION * len(data), _ANY_EXPANSION_BYTES))
        try:
            with gzip.open(io.BytesIO(data)) as file:
                data = file.read(room + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{path}: the gzip file is cut off or damaged ({error})") from error
        if len(data) > limit:
            raise too_large
        if len(data) > room:
            raise UserError(
                f"{path}: unpacked, it is larger than the limit of {room >> 20:,} MiB for a gzip file of its size"
            )
    return data.removeprefix(codecs.BOM_UTF8)


def decode[T](data: bytes | msgspec.Raw, kind: type[T], where: object) -> T:
    """Decode JSON as `kind`, accepting numbers written as strings or as `3.0`. Errors start with `where`."""
    try:
        return msgspec.json.decode(data, type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{where}: {error}") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{where}: not valid UTF-8 JSON ({error})") from error
    except RecursionError as error:
        raise UserError(f"{where}: the JSON is nested too deeply") from error


class _Versioned(msgspec.Struct):
    format: int


def decode_stored[T](data: bytes, kind: type[T], where: object, version: int) -> T:
    """`decode`, of something that a release wrote. Its `format` is checked first, as a later one may not fit `kind`."""
    if (found := decode(data, _Versioned, where).format) != version:
        raise UserError(f"{where} has format {found}, and this release reads format {version}. Upgrade ovt-sgbench")
    return decode(data, kind, where)


def check_depth(name: str, value: object) -> None:
    """For free-form values that are kept. The decoder allows far deeper ones than Python can then walk."""
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = (own.values() if isinstance(own, dict) else own for own in level if isinstance(own, dict | list))
        level = [item for own in containers for item in own]
    if level:
        raise UserError(f"{name} is nested too deeply: the limit is {MAX_DEPTH} levels")


def read_json[T](path: StrPath, kind: type[T]) -> T:
    """Read a JSON file as `kind`."""
    return decode(read_json_bytes(path), kind, path)


def write_json(path: StrPath, value: Any, *, indent: int = 0) -> None:
    """Write JSON atomically, gzipped if the name ends in `.gz`."""
    data = msgspec.json.encode(value)
    data = (msgspec.json.format(data, indent=indent) if indent else data) + b"\n"
    level = 6 if len(data) < _QUICK_GZIP_BYTES else 1
    write_atomic(path, gzip.compress(data, level, mtime=0) if Path(path).suffix == ".gz" else data)
