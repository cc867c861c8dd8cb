"""Start deterministic Jupyter kernels, either as subprocesses or by forking a server that has done the imports.

The imports take longer than most notebooks do. A forked kernel is still a new process, with no state from another.
"""

import multiprocessing.forkserver
import os
import threading
from multiprocessing.context import ForkServerProcess
from typing import Any

from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

KERNEL_ENVIRONMENT = {
    "SOURCE_DATE_EPOCH": "0",
    "PYTHONHASHSEED": "0",
    # Notebooks run in parallel, one per core.
    "OPENBLAS_NUM_THREADS": "1",
}
PRELOADED_MODULES = [
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "matplotlib.backends.backend_svg",
    "crucible.report.kernels",
    "crucible.report.plots",
    "crucible.report.results",
]


class KernelManager(AsyncKernelManager):
    """Starts the kernel that the notebook names, as a subprocess with `KERNEL_ENVIRONMENT`."""

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(**options, env=os.environ | KERNEL_ENVIRONMENT)


def start_fork_server() -> None:
    """Start importing `PRELOADED_MODULES` in the background. This sets the environment variables that kernels need."""
    os.environ.update(KERNEL_ENVIRONMENT)
    # ipykernel sets this default too, but only after the server has imported matplotlib.
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    # The debugger would otherwise warn on standard error when the server imports it.
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    multiprocessing.set_forkserver_preload(PRELOADED_MODULES)
    multiprocessing.forkserver.ensure_running()


class ForkedKernelManager(KernelManager):
    """Forks ipykernel from the server of `start_fork_server`, whichever kernel the notebook names."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.provisioner = _ForkingProvisioner(kernel_spec=self.kernel_spec, parent=self)


class _ForkingProvisioner(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        process = _KernelProcess(target=_run_kernel, args=(cmd[cmd.index("-f") :],))
        process.start()
        self.process, self.pid = process, process.pid  # type: ignore[assignment]
        return self.connection_info


class _KernelProcess(ForkServerProcess):
    """Adds the part of `subprocess.Popen` that `LocalProvisioner` calls."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return self.exitcode

    def wait(self) -> int | None:
        self.join()
        return self.exitcode

    def send_signal(self, signal_number: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, signal_number)


def _run_kernel(arguments: list[str]) -> None:
    import pandas as pd
    from ipykernel.kernelapp import IPKernelApp

    # pandas selects this default when it is imported inside a kernel, and the server is not one.
    pd.set_option("display.max_columns", 20)
    # A forked process inherits its start method, which a notebook could then not set.
    multiprocessing.set_start_method(None, force=True)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    IPKernelApp.launch_instance(arguments)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
