"""Files that appear whole or not at all, and OS errors that name their path."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from farsighted._core.errors import Error

PathLike: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def os_errors(verb: str, path: PathLike) -> Iterator[None]:
    """Turn an OSError into an `Error` such as 'Cannot read a.csv: Permission denied.'"""
    try:
        yield
    except OSError as error:
        raise Error(f"Cannot {verb} {os.fspath(path)}: {error.strerror or error}.") from None


def check_writable(path: PathLike) -> None:
    """Fail now, and not after the long work that is to be saved there."""
    import tempfile

    with os_errors("write", path):
        if (target := Path(os.path.realpath(Path(path).expanduser()))).is_dir():
            raise IsADirectoryError(0, "it is a folder")
        tempfile.TemporaryFile(dir=target.parent).close()


@contextlib.contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same extension, and rename it to `path` if the block succeeds."""
    with os_errors("write", path):
        target = Path(path).expanduser()
        if target.is_char_device() or target.is_fifo():  # renaming would replace the device itself
            yield target
            return
        target = Path(os.path.realpath(target))
        temporary = target.parent / f".{os.urandom(4).hex()}-{target.name[-60:]}"
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            if target.is_file():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
