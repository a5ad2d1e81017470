"""HDF5 files that appear whole or not at all."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evensky.io.atomic import StrPath, atomic_file


class _QuietFile(io.FileIO):
    """Keeps a failure to write for later, since the HDF5 library can crash the process when it meets one."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = view = memoryview(data).cast("B")
        with self._noting_failure():
            while rest:
                rest = rest[super().write(rest) :]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        with self._noting_failure():
            super().truncate(size)
        return size or 0

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = error


@contextmanager
def hdf5_writer(path: StrPath) -> Iterator[Any]:
    """Yield a new `h5py.File`, which replaces `path` when the block ends without error."""
    import h5py

    with atomic_file(path) as draft, _QuietFile(draft, "w+") as stream:
        try:
            with h5py.File(stream, "w") as file:
                yield file
        finally:
            if stream.failure:
                raise stream.failure
