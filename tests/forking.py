"""Runs the fallwatch command in a process forked from one that has done the imports, which take seconds.

The tests of the manual, the demo and the supervisor still start it from nothing.
"""

import multiprocessing
import os
import subprocess
import sys
import threading
from multiprocessing import connection
from pathlib import Path

from streams.cli import main
from streams.runtime.processes import end_with_parent

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.preloaded"])
STATUSES = threading.Lock()
"""An exit status can be read only once, and starting one process reads those of the others."""


class Forked:
    """This has what the tests use of `subprocess.Popen`. The three streams are files, and output is appended."""

    def __init__(self, arguments, env, stdin, stdout, stderr, patch):
        self.args = arguments
        self._process = CONTEXT.Process(target=_run, args=(arguments, env, stdin, stdout, stderr, patch))
        with STATUSES:
            self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        with STATUSES:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        connection.wait([self._process.sentinel], timeout)
        if (status := self.poll()) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return status

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(arguments, env, stdin, stdout, stderr, patch):
    end_with_parent()
    os.environ.clear()
    os.environ.update(env)
    sys.stdin = Path(stdin).open()  # noqa: SIM115
    for number, name in enumerate((stdout, stderr), 1):
        with Path(name).open("ab") as file:
            os.dup2(file.fileno(), number)
    sys.argv = ["fallwatch", *arguments]
    try:
        exec(patch, {})
        main()
    except Exception:
        sys.excepthook(*sys.exc_info())  # as Python does. multiprocessing would print it, whatever the hook
        sys.exit(1)
