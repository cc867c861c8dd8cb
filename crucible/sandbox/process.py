"""Start the guest under bubblewrap and resource limits, and kill it with all of its descendants.

docs/code.md lists the limitations of this isolation.
"""

import importlib.util
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

from crucible.core import CrucibleError
from crucible.sandbox.seccomp import compile_seccomp_filter

MIB = 2**20
RESOURCE_LIMITS = {
    "RLIMIT_AS": 1024 * MIB,
    "RLIMIT_FSIZE": 8 * MIB,
    "RLIMIT_NOFILE": 64,
    "RLIMIT_NPROC": 64,
    "RLIMIT_CORE": 0,
}
WORKING_DIRECTORY_BYTES = 32 * MIB
BUBBLEWRAP_INSTALL_HINT = (
    "Install it with `apt install bubblewrap`, `dnf install bubblewrap` or `conda install -c conda-forge bubblewrap`; "
    "it requires Linux with user namespaces. Or, for code that you trust, add --no-sandbox."
)
GUEST_PATH = Path(__file__).with_name("guest.py")
# Each additional malloc arena or BLAS thread would reserve address space, which RLIMIT_AS limits.
ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}
_PACKAGES_MOUNT = "/packages"
PYTHON_FLAGS = ["-S", "-s", "-P", "-B"]


class Isolation(StrEnum):
    bubblewrap = "bubblewrap"
    none = "none"
    """A plain subprocess, with the user's own permissions."""


def require_isolation(isolation: Isolation) -> None:
    """Raise `CrucibleError` if `isolation` requires bubblewrap and it is not installed."""
    if isolation == Isolation.bubblewrap and not shutil.which("bwrap"):
        raise CrucibleError(
            f"Running code requires bubblewrap, but bwrap is not on the PATH. {BUBBLEWRAP_INSTALL_HINT}"
        )


@contextmanager
def start_guest(
    isolation: Isolation,
    role: str,
    job: Mapping[str, Any],
    timeout: float,
    *,
    with_packages: bool = True,
    **streams: Any,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start guest.py, and kill its process group when the context exits.

    Args:
        isolation: Whether it runs under bubblewrap.
        role: `solution`, `tests` or `script`.
        job: The role's input, which is passed as JSON through an inherited file descriptor.
        timeout: The wall-clock seconds that the caller enforces. It determines the limit on CPU time.
        with_packages: Whether NumPy and `bridge` are importable.
        **streams: `stdin`, `stdout` and `stderr`, as for `subprocess.Popen`.

    Yields:
        The running process.
    """
    packages = _find_package_directories() if with_packages else ()
    with ExitStack() as stack:

        def open_descriptor(content: bytes) -> int:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(content)
            file.seek(0)
            return file.fileno()

        # RLIMIT_CPU terminates a guest that is orphaned because Crucible was killed.
        limits = RESOURCE_LIMITS | {"RLIMIT_CPU": math.ceil(timeout) * (os.cpu_count() or 1) + 1}
        if isolation == Isolation.bubblewrap:
            seccomp_descriptor = open_descriptor(compile_seccomp_filter())
            command, descriptors = _build_bubblewrap_command(seccomp_descriptor, packages), [seccomp_descriptor]
            working_directory, import_path = "/", _PACKAGES_MOUNT
        else:
            command, descriptors = [sys.executable, *PYTHON_FLAGS, str(GUEST_PATH)], []
            working_directory = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            import_path = stack.enter_context(tempfile.TemporaryDirectory())
            for package in packages:
                Path(import_path, package.name).symlink_to(package)
        job_descriptor = open_descriptor(json.dumps({**job, "limits": limits, "import_paths": [import_path]}).encode())
        with subprocess.Popen(
            [*command, role, str(job_descriptor)],
            env=ENVIRONMENT,
            cwd=working_directory,
            pass_fds=[*descriptors, job_descriptor],
            process_group=0,
            **streams,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


@cache
def _find_package_directories() -> tuple[Path, ...]:
    """Return the directories of `bridge`, of NumPy, and of the shared libraries and metadata of NumPy's wheel."""
    specification = importlib.util.find_spec("numpy")
    assert specification and specification.origin
    numpy = Path(specification.origin).parent
    return Path(__file__).with_name("bridge"), numpy, *numpy.parent.glob("numpy.libs"), *numpy.parent.glob("numpy-*")


def _build_bubblewrap_command(seccomp_descriptor: int, packages: Sequence[Path]) -> list[str]:
    """Python is mounted at /python, because it is often installed in the home directory. /proc and devices are not."""
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534"]
    command += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox"]
    for directory in ("/usr/lib", "/usr/lib64", "/lib", "/lib64"):
        command += ["--ro-bind-try", directory, directory]
    for name in sorted({"lib", sys.platlibdir}):
        command += ["--ro-bind-try", str(Path(sys.base_prefix, name)), f"/python/{name}"]
    interpreter = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    command += ["--ro-bind", str(interpreter), "/python/bin/python", "--ro-bind", str(GUEST_PATH), "/guest.py"]
    for package in packages:
        command += ["--ro-bind", str(package), f"{_PACKAGES_MOUNT}/{package.name}"]
    command += ["--symlink", "/tmp/.input", "/dev/stdin"]
    command += ["--size", str(WORKING_DIRECTORY_BYTES), "--tmpfs", "/tmp", "--chdir", "/tmp"]
    command += ["--symlink", "/tmp/.null", "/dev/null", "--remount-ro", "/", "--seccomp", str(seccomp_descriptor)]
    command += ["--setenv", "PYTHONHOME", "/python", "--setenv", "LD_LIBRARY_PATH", "/python/lib"]
    return [*command, "/python/bin/python", *PYTHON_FLAGS, "/guest.py"]
