"""Start the guest in a disposable Docker container, for hosts without bubblewrap. No host path is mounted."""

import json
import math
import subprocess
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from crucible.sandbox.process import ENVIRONMENT, GUEST_PATH, PYTHON_FLAGS, RESOURCE_LIMITS, WORKING_DIRECTORY_BYTES

IMAGE = "python:3.14-slim"
DOCKER_INSTALL_HINT = f"Start Docker, and fetch the image once with `docker pull {IMAGE}`."
STARTUP_SECONDS = 10


def build_docker_command(name: str, role: str, timeout: float) -> list[str]:
    memory, max_processes = str(RESOURCE_LIMITS["RLIMIT_AS"]), str(RESOURCE_LIMITS["RLIMIT_NPROC"])
    return [
        *("docker", "run", "--rm", "--interactive", "--name", name, "--pull", "never", "--log-driver", "none"),
        *("--network", "none", "--ipc", "none", "--read-only", "--user", "65534:65534"),
        *("--cap-drop", "ALL", "--security-opt", "no-new-privileges"),
        *("--memory", memory, "--memory-swap", memory, "--cpus", "1", "--pids-limit", max_processes),
        *("--tmpfs", f"/tmp:size={WORKING_DIRECTORY_BYTES},mode=1777", "--workdir", "/tmp"),
        # The `timeout` command terminates a container that is orphaned because Crucible was killed.
        *("--entrypoint", "timeout", IMAGE, "--signal=KILL", str(math.ceil(timeout) + STARTUP_SECONDS)),
        # The client adds the user's proxy settings to a container's environment, including any passwords.
        *("env", "-i", *(f"{variable}={value}" for variable, value in ENVIRONMENT.items())),
        *("/usr/local/bin/python", *PYTHON_FLAGS, "-c", GUEST_PATH.read_text(encoding="utf-8"), role, "0"),
    ]


@contextmanager
def start_container_guest(
    role: str, job: Mapping[str, Any], timeout: float, **streams: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Like `start_guest`, but `job` is passed on standard input, and the process is the Docker client."""
    name = f"crucible-{uuid.uuid4().hex}"
    with tempfile.TemporaryFile() as job_file:
        job_file.write(json.dumps({**job, "limits": RESOURCE_LIMITS}).encode())
        job_file.seek(0)
        with subprocess.Popen(build_docker_command(name, role, timeout), stdin=job_file, **streams) as client:
            try:
                yield client
            finally:
                client.kill()
                # Killing the client leaves its container running.
                subprocess.run(["docker", "rm", "--force", name], capture_output=True, check=False)
