"""Run one Python script in a sandbox, and capture its standard output."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

from crucible.core import CrucibleError
from crucible.execution.scripts import Sandbox
from crucible.sandbox import container
from crucible.sandbox.process import Isolation, start_guest

SCRIPT_TIMEOUT_SECONDS = 20.0
MAX_OUTPUT_BYTES = 16_000
DEFAULT_SANDBOX = Sandbox.bubblewrap if sys.platform == "linux" else Sandbox.docker
_START_MARKER = b"started\n"
"""The guest writes this to standard error before it runs the script."""
_EXECUTABLES_AND_HINTS = {
    Sandbox.bubblewrap: ("bwrap", "It requires bubblewrap, on Linux with user namespaces. Or use --sandbox docker."),
    Sandbox.docker: ("docker", container.DOCKER_INSTALL_HINT),
}


class ScriptResult(NamedTuple):
    output: str
    failure: str | None
    """Why the script failed, or None. Journeys store this text and compare it on replay, so do not reword it."""


def run_script(
    source: str, stdin: str = "", sandbox: Sandbox = DEFAULT_SANDBOX, timeout: float = SCRIPT_TIMEOUT_SECONDS
) -> ScriptResult:
    """Run a script that may import only the standard library.

    Args:
        source: The script's Python source.
        stdin: Its standard input.
        sandbox: The sandbox to run it in. There is no fallback to another one.
        timeout: The seconds after which it is killed. A Docker container also gets time to start.

    Returns:
        Up to `MAX_OUTPUT_BYTES` of its standard output, and the cause of a failure or timeout.

    Raises:
        CrucibleError: If the sandbox is not installed or does not start.
    """
    executable, install_hint = _EXECUTABLES_AND_HINTS[sandbox]
    if not shutil.which(executable):
        raise CrucibleError(f"The sandbox {sandbox} requires {executable}, which is not on the PATH. {install_hint}")
    job = {"source": source, "input": stdin}
    if sandbox == Sandbox.docker:
        guest = container.start_container_guest("script", job, timeout, stdout=PIPE, stderr=PIPE)
        total_timeout = timeout + container.STARTUP_SECONDS
    else:
        guest = start_guest(
            Isolation.bubblewrap, "script", job, timeout, with_packages=False, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
        total_timeout = timeout
    try:
        return collect_output(guest, total_timeout, MAX_OUTPUT_BYTES, install_hint)
    except TimeoutError:
        return ScriptResult("", f"it ran for more than {timeout:g} seconds")


def collect_output(
    guest: AbstractContextManager[Popen[bytes]], timeout: float, max_bytes: int, install_hint: str
) -> ScriptResult:
    """Run a `guest` in the role `script`. Raise TimeoutError after `timeout` seconds.

    `install_hint` is appended to the error message if the sandbox does not start.
    """
    with ThreadPoolExecutor(1) as reader, guest as process:
        try:
            stdout, stderr = reader.submit(_read_streams, process, max_bytes).result(timeout)
        except TimeoutError:
            process.kill()
            raise
    output = stdout[:max_bytes].decode(errors="replace")
    if len(stdout) > max_bytes:
        return ScriptResult(output, f"it printed more than {max_bytes} bytes")
    startup_error, start_marker, script_error = stderr.partition(_START_MARKER)
    if not start_marker:
        message = startup_error.decode(errors="replace").strip()[:300]
        raise CrucibleError(f"The sandbox did not start: {message} {install_hint}")
    failure = script_error.decode(errors="replace") or f"it ended with status {process.returncode}"
    return ScriptResult(output, failure if process.returncode else None)


def _read_streams(process: Popen[bytes], max_bytes: int) -> tuple[bytes, bytes]:
    """Return standard output and standard error. Stop early if standard output exceeds `max_bytes`."""
    assert process.stdout and process.stderr
    stdout = process.stdout.read(max_bytes + 1)
    if len(stdout) > max_bytes:
        return stdout, b""
    process.wait()
    return stdout, process.stderr.read(2000)
