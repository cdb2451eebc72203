"""The container of an .fsz file: a zip of header.json and .npy arrays."""

import contextlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike, os_errors
from farsighted.formats.streams import check_expansion, gzipped, read_bytes, writing

VERSION = 1
_HEADER = "header.json"
# What a damaged container, or a header with the wrong things in it, raises along the way.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError)


def write_archive(path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Arrays that are None are left out. The same content always gives the same bytes."""
    text = json.dumps({"format": "farsighted", "version": VERSION, **header}, allow_nan=False)
    with writing(path) as stream:
        buffer = io.BytesIO()  # a zip is written with seeks, which gzip cannot make
        with zipfile.ZipFile(buffer if gzipped(path) else stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), text)
            for name, array in arrays.items():
                if array is not None:
                    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                        np.save(member, np.ascontiguousarray(array), allow_pickle=False)
        stream.write(buffer.getbuffer())


class Archive:
    def __init__(self, members: zipfile.ZipFile, path: PathLike) -> None:
        self._members, self._path = members, path
        self.header = json.loads(members.read(_HEADER))

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._members.NameToInfo

    def array(self, name: str, kind: Any, shape: tuple[int, ...] | None = None, mapped: bool = False) -> Any:
        """An array, allocated only once its header agrees with `kind`, `shape` and the bytes that follow.

        If `mapped`, it stays in the file, and `kind` may be None for any.
        """
        info = self._members.getinfo(f"{name}.npy")
        with self._members.open(info) as member:
            if np.lib.format.read_magic(member) != (1, 0):
                raise ValueError(f"{name} is not in version 1.0 of the .npy format")
            found, _, dtype = np.lib.format.read_array_header_1_0(member)
            if (
                (kind is not None and dtype.newbyteorder("=") != kind)
                or dtype.hasobject
                or shape not in (None, found)
            ):
                raise ValueError(f"{name} holds {dtype} in shape {found}")
            if math.prod(found) * dtype.itemsize != info.file_size - member.tell():
                raise ValueError(f"{name} claims the shape {found}, but has {info.file_size:,} bytes")
            if mapped and 0 not in found:
                return np.asarray(
                    np.memmap(self._file(info), dtype, "r", self._start(info) + member.tell(), found)
                )
            member.seek(0)
            return np.lib.format.read_array(member, allow_pickle=False).astype(kind or dtype, copy=False)

    def _file(self, info: zipfile.ZipInfo) -> Path:
        if gzipped(self._path) or info.compress_type != zipfile.ZIP_STORED:
            raise ModelError("it is compressed, so it cannot be memory-mapped.")
        return Path(self._path).expanduser()

    def _start(self, info: zipfile.ZipInfo) -> int:
        """A member's data follows its local header: 30 bytes, which end with the lengths of two more fields."""
        return (
            info.header_offset
            + 30
            + int(np.fromfile(self._file(info), "<u2", 2, offset=info.header_offset + 26).sum(dtype=int))
        )


@contextlib.contextmanager
def read_archive(path: PathLike) -> Iterator[Archive]:
    """Within the block, whatever goes wrong becomes an error that names the file."""
    with os_errors("read", path):
        stream = io.BytesIO(read_bytes(path)) if gzipped(path) else Path(path).expanduser().open("rb")
        try:
            with stream, zipfile.ZipFile(stream) as members:
                unpacked = sum(member.file_size for member in members.infolist())
                check_expansion(path, stream.seek(0, io.SEEK_END), unpacked)
                archive = Archive(members, path)
                if archive.header["format"] != "farsighted" or not archive.header["version"] >= 1:
                    raise ValueError("its header is of another format")
                if (version := archive.header["version"]) > VERSION:
                    raise ModelError(
                        f"{path} is in format version {version}, and this farsighted reads up to version "
                        f"{VERSION}. Upgrade farsighted to read it."
                    )
                yield archive
        except ModelError as error:
            raise error if str(error).startswith(str(path)) else ModelError(f"{path}: {error}") from None
        except (*_DAMAGE, OverflowError, RuntimeError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ModelError(f"{path} is damaged, or is not an .fsz file: {cause}.") from None
