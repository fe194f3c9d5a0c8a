"""Time, memory and the page cache."""

import ctypes
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def milliseconds(*commands: list) -> float:
    """Runs the commands one after the other."""
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_mebibytes(command: list, code: int = 0) -> float:
    """The peak resident memory of a command that outlasts a shell's exit.

    Linux starts a child's peak at its parent's size. So a small shell starts the command and leaves it to us to reap.
    """
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot adopt orphaned processes")
    process = int(subprocess.check_output(["sh", "-c", '"$@" >/dev/null & echo $!', "sh", *command]))
    _, status, usage = os.wait4(process, 0)
    if os.waitstatus_to_exitcode(status) != code:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return usage.ru_maxrss / 1024


def settle(*paths: Path) -> None:
    """Leaves the files in the page cache, and the disk with nothing left to write."""
    os.sync()
    buffer = bytearray(8 << 20)
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def evict(*paths: Path) -> None:
    """Takes the files out of the page cache."""
    os.sync()
    for path in paths:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
