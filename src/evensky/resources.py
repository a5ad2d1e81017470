"""The cores, memory and disk that this process may use."""

import os
import shutil
from pathlib import Path

import psutil

from evensky.errors import InputError

_CONTAINER_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def thread_count(requested: int | None = None) -> int:
    """The requested number of threads, or one for each core that this process may run on."""
    if requested is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if requested < 1:
        raise InputError(f"The number of threads must be at least 1, not {requested}.")
    return requested


def memory_limit() -> int:
    """The bytes of memory that the machine, or this process's container, has."""
    limit: int = psutil.virtual_memory().total
    if _CONTAINER_MEMORY_LIMIT.exists() and (text := _CONTAINER_MEMORY_LIMIT.read_text().strip()).isdigit():
        return min(limit, int(text))
    return limit


def require_memory(needed_bytes: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more memory than there is."""
    if needed_bytes > (limit := memory_limit()):
        raise InputError(
            f"{job} needs about {needed_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{limit / 1e9:,.1f} GB. {remedy}"
        )


def existing_folder(path: Path) -> Path:
    """The path itself, or the nearest above it that exists."""
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


def require_disk(folder: Path, needed_bytes: float, files: str, remedy: str) -> None:
    """Refuse files that would not fit in a folder, which need not exist yet."""
    existing = existing_folder(folder)
    if needed_bytes > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"{files} need {needed_bytes / 1e9:,.2f} GB, and {existing} has {free / 1e9:,.2f} GB free. "
            + remedy
        )
