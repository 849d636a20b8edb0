"""Reading what `torch.save` wrote, as data: no torch, no code run, and one tensor in memory at a time.

Both containers hold a pickle in which a tensor is a reference to a storage that lies elsewhere in the file: in a
zip member of its own, or, in the older container, in a run of storages after the pickle.
"""

import io
import math
import os
import pickle
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from sgbase.errors import UserError

MAX_PICKLE_BYTES = 256 << 20  # of structure, apart from tensors; VG150's test split takes about 35 MiB
MAX_TENSOR_BYTES = 1 << 30

_ZIP_START = b"PK\x03\x04"
_ZIP_HEADER = struct.Struct("<26xHH")  # the lengths of the name and of the extra field that follow
_OLD_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "BFloat16Storage": "<u2",  # the upper half of a float32
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
_DAMAGE = (pickle.UnpicklingError, zipfile.BadZipFile, EOFError, MemoryError, RecursionError, struct.error)
_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, NotImplementedError)


class _Storage(msgspec.Struct, frozen=True, gc=False):
    key: str
    dtype: str
    length: int


class Tensor(msgspec.Struct, frozen=True, gc=False):
    """Where a tensor lies. `TorchFile.array` reads it."""

    storage: _Storage
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class BoxList:
    """Stands for the class of that name, in whichever module a fork keeps it. It only holds the saved attributes."""

    __slots__ = ("state",)

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _TensorMaker:
    """An object without attributes, so that a pickle has nothing to set on it."""

    __slots__ = ()

    def __call__(self, storage: _Storage, start: int, shape: Any, strides: Any, *_: Any) -> Tensor:
        return Tensor(storage, start, tuple(shape), tuple(strides))


class _DataUnpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, storages: dict[str, _Storage]) -> None:
        super().__init__(file)
        self.storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return _TensorMaker()
        if module in ("torch", "torch.cuda") and name in _STORAGES:
            return _STORAGES[name]
        if (module, name) == ("collections", "OrderedDict"):
            return dict
        if (module, name) == ("torch", "Size"):
            return tuple
        if name == "BoxList":
            return BoxList
        raise UserError(f"refused: the pickle names {module}.{name}, and only tensors and BoxLists are read as data")

    def persistent_load(self, reference: Any) -> _Storage:
        kind, dtype, key, _device, length, *view = reference
        if kind != "storage" or dtype not in _STORAGES.values() or any(view) or length < 0:
            raise ValueError("a reference to something other than a whole storage")
        return self.storages.setdefault(key, _Storage(key, dtype, int(length)))


class TorchFile:
    """A saved file. `contents` is what was saved, with each tensor a `Tensor`. It keeps nothing open."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        self._storages: dict[str, _Storage] = {}
        self._places: dict[str, tuple[int, int]] = {}  # a storage's offset, and its checksum or 0
        try:
            with path.open("rb") as file:
                self._zipped = file.read(4) == _ZIP_START
                file.seek(0)
                self.contents = self._read_zip(file) if self._zipped else self._read_old(file)
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
        except (*_DAMAGE, *_NONSENSE) as error:
            raise UserError(f"{path}: cut off, damaged or not written by torch.save ({error})") from error

    def _read_zip(self, file: BinaryIO) -> Any:
        with zipfile.ZipFile(file) as archive:
            members = {member.filename.partition("/")[2]: member for member in archive.infolist()}
            if any(member.compress_type != zipfile.ZIP_STORED for member in members.values()):
                raise UserError("it is a compressed archive, which torch.save does not write: unpack it first")
            if "byteorder" in members and archive.read(members["byteorder"]) != b"little":
                raise UserError("it was saved on a big-endian machine, which is not supported")
            if members["data.pkl"].file_size > MAX_PICKLE_BYTES:
                raise UserError(f"its structure is larger than the limit of {MAX_PICKLE_BYTES >> 20} MiB")
            contents = _DataUnpickler(io.BytesIO(archive.read(members["data.pkl"])), self._storages).load()
        for key, storage in self._storages.items():
            member = members[f"data/{key}"]
            if member.file_size != _bytes(storage):
                raise ValueError(f"storage {key} has the wrong size")
            self._places[key] = member.header_offset, member.CRC
        return contents

    def _read_old(self, file: BinaryIO) -> Any:
        head = io.BytesIO(file.read(MAX_PICKLE_BYTES))
        if _DataUnpickler(head, {}).load() != _OLD_MAGIC:
            raise ValueError("no magic number")
        _version, _system, contents, keys = (_DataUnpickler(head, self._storages).load() for _ in range(4))
        offset = head.tell()
        for key in keys:  # each storage is its length in 8 bytes, then its values
            self._places[key] = offset + 8, 0
            offset += 8 + _bytes(self._storages[key])
        if offset > self._size or len(self._places) < len(self._storages):
            raise EOFError(f"it has {self._size:,} bytes of {offset:,}")
        return contents

    def array(self, tensor: object, name: str) -> np.ndarray:
        """Read one tensor, which errors call `name`. Half precision comes as float32."""
        if not isinstance(tensor, Tensor):
            raise UserError(f"{name} is missing, or is not a tensor")
        try:
            values = self._view(tensor)
        except (*_DAMAGE, *_NONSENSE) as error:
            raise UserError(f"{name} is damaged ({error})") from error
        if values.dtype == "<u2":
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32) if values.dtype == "<f2" else values

    def _view(self, tensor: Tensor) -> np.ndarray:
        storage, dtype = tensor.storage, np.dtype(tensor.storage.dtype)
        if 0 in tensor.shape:
            return np.empty(tensor.shape, dtype)
        span = 1 + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.strides, strict=True))
        if min(tensor.start, span, *tensor.strides) < 0 or tensor.start + span > storage.length:
            raise ValueError("it lies outside its storage")
        if max(span, math.prod(tensor.shape)) * dtype.itemsize > MAX_TENSOR_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_TENSOR_BYTES >> 20:,} MiB")
        offset, checksum = self._places[storage.key]
        with self._path.open("rb") as file:
            file.seek(offset)
            skip = sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))) if self._zipped else 0
            file.seek(skip + tensor.start * dtype.itemsize, os.SEEK_CUR)
            data = file.read(span * dtype.itemsize)
        if checksum and span == storage.length and zlib.crc32(data) != checksum:
            raise ValueError("its checksum is wrong")
        return np.ndarray(tensor.shape, dtype, data, strides=[stride * dtype.itemsize for stride in tensor.strides])


def _bytes(storage: _Storage) -> int:
    return storage.length * np.dtype(storage.dtype).itemsize
