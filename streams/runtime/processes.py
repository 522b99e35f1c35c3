"""Who runs a process, how it is stopped, and child processes that never outlive their parent."""

import asyncio
import ctypes
import getpass
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

PR_SET_PDEATHSIG = 1
STOP_SECONDS = 10


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())


def end_with_parent() -> None:
    """Run in a new child: on Linux it then ends even if the parent is killed outright."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def interrupt_on_termination() -> None:
    """Make SIGTERM and a closed terminal stop this process in the way that Ctrl-C does, and only once."""

    def interrupt(*_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, interrupt)


def when_asked_to_stop(callback: Callable[[], None]) -> None:
    """Have the running event loop call this on SIGTERM or Ctrl-C."""
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, callback)


async def run_until_stopped(work: Callable[[], None], stopping: threading.Event) -> bool:
    """Run the work in a thread, and set `stopping` on SIGTERM or Ctrl-C. Return False if the work ends before that.

    The thread is a daemon because it may be waiting on a broker that is gone.
    """
    when_asked_to_stop(stopping.set)
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    while not stopping.is_set():
        if not thread.is_alive():
            return False
        await asyncio.sleep(0.2)
    await asyncio.to_thread(thread.join, 2)
    return True


def stop_all(processes: Sequence[subprocess.Popen[bytes]], seconds: float = STOP_SECONDS) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + seconds
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def exit_now(status: int) -> NoReturn:
    """Exit without Faust's shutdown, which would commit offsets, and without waiting for any thread."""
    logging.shutdown()
    os._exit(status)
