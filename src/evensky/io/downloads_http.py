"""One file over HTTP, continued from where an earlier attempt stopped."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, BinaryIO

import pooch
import requests

_TIMEOUTS = (15, 120)  # Seconds to connect, and between bytes.
_PASSING_TROUBLE = {408, 429, 500, 502, 503, 504}


class TransferError(Exception):
    """A source did not give the file. The text says what it did instead."""


class UnreachableError(TransferError):
    """No server answered."""


def transfer(
    address: str, partial: Path, *, retries: int, pause: float, report: Callable[[int], None]
) -> None:
    """Complete the file `partial` from `address`, calling `report` with its size as it grows.

    A server that has answered is tried again, after a doubling pause, until `retries` more attempts in a row
    have brought the file no further. One that has not is given up at once.
    """
    receiver = _Receiver(partial, report)
    furthest, failures = receiver.size, 0
    while True:
        try:
            return receiver.attempt(address)
        except requests.HTTPError as error:
            assert error.response is not None
            problem = f"the server answered {error.response.status_code} {error.response.reason}"
            if error.response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and receiver.size:
                discard(partial)
                furthest = 0
                continue
            if error.response.status_code not in _PASSING_TROUBLE:
                raise TransferError(problem) from None
        except requests.exceptions.SSLError as error:
            problem = f"the secure connection failed ({error})"
            if not receiver.answered:
                raise TransferError(problem) from None
        except requests.RequestException:
            if not receiver.answered:
                raise UnreachableError("no connection could be made") from None
            problem = f"the connection broke after {receiver.size:,} bytes, which are kept for the next try"
        failures = 0 if receiver.size > furthest else failures + 1
        furthest = max(furthest, receiver.size)
        if failures > retries:
            raise TransferError(problem)
        time.sleep(pause * 2**failures)


def discard(partial: Path) -> None:
    """Forget an unfinished or refused transfer."""
    partial.unlink(missing_ok=True)
    _version_file(partial).unlink(missing_ok=True)


def _version_file(partial: Path) -> Path:
    """Holds the server's tag for the partial file, so that halves of two versions are never joined."""
    return partial.with_name(partial.name + ".version")


@dataclass
class _Receiver:
    """The file-like object that pooch writes to, which also looks at each response before its body."""

    partial: Path
    report: Callable[[int], None]
    answered: bool = False

    @property
    def size(self) -> int:
        return self.partial.stat().st_size if self.partial.exists() else 0

    def attempt(self, address: str) -> None:
        headers = {"Accept-Encoding": "identity"}
        if self.size:
            headers["Range"] = f"bytes={self.size}-"
            if (version := _version_file(self.partial)).exists() and (tag := version.read_text()):
                headers["If-Range"] = tag
        download = pooch.HTTPDownloader(
            chunk_size=1 << 16, headers=headers, timeout=_TIMEOUTS, hooks={"response": self._inspect}
        )
        try:
            with self.partial.open("ab") as file:
                self._file: BinaryIO = file
                download(address, self, None)
            _version_file(self.partial).unlink(missing_ok=True)
        finally:
            if not self.size:
                discard(self.partial)

    def _inspect(self, response: requests.Response, **_: Any) -> None:
        self.answered = True
        if not response.ok or response.is_redirect:
            return
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            # A login page must not cost the bytes that have already arrived.
            if self.size and response.headers.get("Content-Type", "").startswith("text/html"):
                raise TransferError("it is a web page, perhaps a login or an error, and not the file")
            self._file.truncate(0)
            self._file.seek(0)
        tag = response.headers.get("ETag", "W/")
        strong_tag = response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag
        _version_file(self.partial).write_text(strong_tag)
        if self.partial.suffix == ".gz":
            # Some servers call a .gz file's own compression an encoding, which requests would undo.
            response.raw.headers.pop("Content-Encoding", None)

    def write(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self.report(self._file.tell())

    def flush(self) -> None:
        self._file.flush()
