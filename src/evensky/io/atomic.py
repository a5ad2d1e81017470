"""Outputs that appear whole or not at all, and never in place of an input."""

import errno
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evensky.errors import InputError
from evensky.resources import existing_folder

StrPath = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_outputs(outputs: Iterable[StrPath], inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any long work, output files that cannot be written or would replace an input."""
    sources = [Path(source) for source in inputs if Path(source).exists()]
    for output in map(Path, outputs):
        if output.is_dir():
            raise InputError(f"{output} is a folder, so a file cannot be written there. Choose another name.")
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input and would be overwritten. Choose another output.")
        folder = existing_folder(output.absolute().parent)
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(
                f"{output} cannot be written: {folder} is not a writable folder. Choose another."
            )


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A hidden folder on the same file system as `folder`, so that renaming out of it is atomic."""
    existing = existing_folder(folder)
    scratch = Path(tempfile.mkdtemp(prefix=".evensky-partial-", dir=existing))
    try:
        yield scratch
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        cause = f"{os.strerror(error.errno)} in {existing}. Free some space, or choose another output"
        raise OSError(error.errno, cause) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _sync(draft: Path) -> None:
    with draft.open("rb") as file:
        os.fsync(file.fileno())


def _publish(draft: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(path)


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path of the same name to write to; it replaces `path` when the block ends without error."""
    path = Path(path)
    with _scratch(path.parent) as scratch:
        yield scratch / path.name
        _sync(scratch / path.name)
        _publish(scratch / path.name, path)


def write_fits(path: StrPath, units: Any, **options: Any) -> None:
    """Write astropy's list of HDUs. It goes through memory, since astropy hides why a write failed."""
    units.writeto(contents := io.BytesIO(), **options)
    with atomic_file(path) as draft:
        draft.write_bytes(contents.getbuffer())


@contextmanager
def atomic_files(folder: StrPath, *, marker: str, stale: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a folder to write to; its files move into `folder` when the block ends without error.

    The file named `marker` is removed first and arrives last, so it stands only beside a complete set.
    Files matching the `stale` patterns, which an earlier set may have had, are removed. Others are kept.
    """
    folder = Path(folder)
    with _scratch(folder) as scratch:
        yield scratch
        drafts = [path for path in scratch.rglob("*") if path.is_file()]
        # A network disk may report that it is full only now, so the earlier set stays until this has passed.
        for draft in drafts:
            _sync(draft)
        (folder / marker).unlink(missing_ok=True)
        for pattern in stale:
            for path in folder.glob(pattern):
                path.unlink()
        for draft in sorted(drafts, key=lambda path: path == scratch / marker):
            _publish(draft, folder / draft.relative_to(scratch))
