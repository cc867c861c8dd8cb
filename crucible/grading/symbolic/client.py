"""The parent process's client for the worker: it starts the worker, sends requests, and kills it on a timeout."""

import json
import os
import select
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any

STARTUP_TIMEOUT_SECONDS = 120


class ResourceLimitError(Exception):
    """A request exceeded the worker's time or memory limit."""


class WorkerClient:
    """A thread-safe connection to one worker, which starts on the first request and restarts after a failure."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._parent_pid = os.getpid()
        self.compute_forms = lru_cache(maxsize=4096)(self._request_forms)

    def are_answers_equal(self, gold: str, answer: str) -> bool:
        """Compare a normalised `answer` with a normalised `gold`. Raise `ResourceLimitError` if a limit is exceeded."""
        return self._call_worker("are_answers_equal", gold, answer)

    def close(self) -> None:
        """Kill the worker, if this process started one."""
        with self._lock:
            process, self._process = self._process, None
            if process and self._parent_pid == os.getpid():
                # Popen.__exit__ closes the pipes, which raises BrokenPipeError if a request is still buffered.
                with suppress(BrokenPipeError), process:
                    process.kill()

    def _request_forms(self, answer: str) -> tuple[str, str | None]:
        """Return the form and unit form of a normalised `answer`. If a limit is exceeded, the form is `answer`."""
        try:
            return tuple(self._call_worker("compute_forms", answer))
        except ResourceLimitError:
            return answer, None

    def _call_worker(self, function_name: str, *arguments: str) -> Any:
        with self._lock:
            try:
                return self._send_request([function_name, *arguments])
            except BaseException:
                # This includes KeyboardInterrupt: a late reply would be read as the reply to the next request.
                self.close()
                raise

    def _send_request(self, request: list[str]) -> Any:
        # A forked child must not share its parent's pipes.
        if self._process is None or self._parent_pid != os.getpid():
            self._process, self._parent_pid = _start_worker(), os.getpid()
            if _receive_message(self._process, STARTUP_TIMEOUT_SECONDS) is None:
                raise RuntimeError(f"The grading worker did not start in {STARTUP_TIMEOUT_SECONDS} seconds.")
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `_receive_message` reports a worker that has exited.
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        reply = _receive_message(self._process, self._timeout_seconds)
        if reply is None or "out_of_memory" in reply:
            raise ResourceLimitError
        return reply["result"]


def _start_worker() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "crucible.grading.symbolic.worker", str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "0"},
        start_new_session=True,  # Only the parent receives the terminal's SIGINT.
    )


def _receive_message(process: subprocess.Popen[bytes], timeout_seconds: float) -> dict[str, Any] | None:
    """Return the worker's next message, or None if none arrives within `timeout_seconds`."""
    assert process.stdout
    poller = select.poll()
    poller.register(process.stdout, select.POLLIN)
    if not poller.poll(1000 * timeout_seconds):
        return None
    line = process.stdout.readline()
    if not line:
        raise RuntimeError(f"The grading worker died with exit status {process.wait()}.")
    return json.loads(line)
