"""Starts `skilldesk` by forking a process that has already imported the libraries, which saves seconds each time.

The child is a real process. It reads its own environment and settings, and can be signalled and killed.
"""

import atexit
import multiprocessing
import os
import signal
import sys
from pathlib import Path

_fork_server = multiprocessing.get_context("forkserver")
_fork_server.set_forkserver_preload(["tests.support.preloaded"])


class ForkedCommand:
    """A running `skilldesk` command, with the methods of `subprocess.Popen` that tests use. Output goes to paths."""

    def __init__(self, command, env, cwd, stdout, stderr):
        self._process = _fork_server.Process(target=_run_command, args=(command, env, cwd, stdout, stderr))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.returncode is not None, "the process is still running"
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run_command(command, env, cwd, stdout, stderr):
    from django.contrib.auth.hashers import PBKDF2PasswordHasher

    from config.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    for path, stream in ((stdout, sys.stdout), (stderr, sys.stderr)):
        with Path(path).open("a") as file:
            os.dup2(file.fileno(), stream.fileno())
    PBKDF2PasswordHasher.iterations = 1
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing would leave without them.
