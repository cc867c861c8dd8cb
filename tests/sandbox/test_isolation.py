"""Each isolation guarantee is tested against a file, server or process that the test sets up."""

import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from crucible.core import CrucibleError
from crucible.sandbox import CodeChecker, Isolation, process

UNSANDBOXED = CodeChecker(Isolation.none)
# A Python that was built against an old C library has no `os.memfd_create`, but the system call is still reachable.
CREATE_MEMORY_FILE = (
    "assert ctypes.CDLL(None, use_errno=True).memfd_create(b'm', 0) >= 0, os.strerror(ctypes.get_errno())"
)


def run_lines(checker, *lines):
    """Run `lines` as the body of a solution, which passes if they raise no error."""
    body = "".join(f"    {line}\n" for line in ("import ctypes, os, socket, subprocess, sys", *lines, "return 1"))
    return checker.check_response("assert f() == 1", f"def f():\n{body}")


def test_host_files_are_neither_readable_nor_writable(checker, tmp_path):
    (tmp_path / "secret").write_text("x")
    read_file, write_file = f"open('{tmp_path}/secret').read()", f"open('{tmp_path}/new', 'w')"
    assert not run_lines(checker, read_file).verdict.correct
    assert not run_lines(checker, write_file).verdict.correct
    assert not (tmp_path / "new").exists()
    assert run_lines(UNSANDBOXED, read_file, write_file).verdict.correct
    assert (tmp_path / "new").exists()


def test_home_and_environment_are_absent_and_system_mounts_are_read_only(checker, monkeypatch):
    monkeypatch.setenv("CRUCIBLE_TEST_SECRET", "x")
    assert run_lines(checker, "assert not {'CRUCIBLE_TEST_SECRET', 'HOME', 'PATH'} & set(os.environ)").verdict.correct
    host_paths = [str(Path.home()), "/etc", "/proc"]
    assert run_lines(checker, f"assert not any(map(os.path.exists, {host_paths}))").verdict.correct
    paths = "['/', '/usr/lib', '/dev', '/guest.py', os.__file__]"
    assert run_lines(checker, f"assert all(os.statvfs(path).f_flag & os.ST_RDONLY for path in {paths})").verdict.correct


def test_loopback_server_is_unreachable(checker):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        connect = f"socket.create_connection({server.getsockname()}, 2)"
        assert not run_lines(checker, connect).verdict.correct
        with pytest.raises(BlockingIOError):
            server.accept()
        assert run_lines(UNSANDBOXED, connect).verdict.correct
        server.accept()[0].close()


def test_working_directory_is_writable_and_discarded(checker):
    assert run_lines(checker, "open('kept', 'w').write('x')", "assert open('kept').read() == 'x'").verdict.correct
    assert "FileNotFoundError" in run_lines(checker, "open('kept')").detail


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bytearray(2**31)", "MemoryError"),
        ("open('big', 'wb').write(bytes(2**24))", "File too large"),
        ("[open(str(n), 'wb').write(bytes(2**22)) for n in range(12)]", "No space left"),
        ("[print('x' * 2**20) for _ in range(12)]", "File too large"),
        ("return 'x' * 2**25", "too long"),
        ("[open('a', 'w') for _ in range(100)]", "Too many open files"),
        ("os.fork() or os._exit(0)", "not implemented"),
        ("subprocess.run([sys.executable, '-c', '1'])", "not implemented"),
        (CREATE_MEMORY_FILE, "not implemented"),
        ("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed"),
    ],
)
def test_resource_limit_is_enforced(checker, line, cause):
    result = run_lines(checker, line)
    assert not result.verdict.correct
    assert cause in result.detail


def test_memfd_create_succeeds_outside_the_sandbox():
    assert run_lines(UNSANDBOXED, CREATE_MEMORY_FILE).verdict.correct


def test_numpy_is_the_only_installed_package_and_is_read_only(checker):
    assert run_lines(checker, "import numpy", "assert os.statvfs(numpy.__file__).f_flag & os.ST_RDONLY").verdict.correct
    assert "No module named 'pytest'" in run_lines(checker, "import pytest").detail


def wait_for_exit(marker):
    """Return whether no process has the name `marker`, after up to two seconds."""
    for _ in range(100):
        if marker not in subprocess.run(["ps", "-eo", "comm"], capture_output=True, text=True, check=True).stdout:
            return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize("isolation", Isolation)
def test_timeout_kills_the_program_and_its_children(checker, isolation):
    marker = uuid.uuid4().hex[:12]
    lines = [f"assert ctypes.CDLL(None).prctl(15, b'{marker}') == 0", "import signal, time"]
    lines += ["signal.signal(signal.SIGTERM, signal.SIG_IGN)", "os.fork()" if isolation == "none" else "pass"]
    assert "more than 1 seconds" in run_lines(CodeChecker(isolation, time_limit=1), *lines, "time.sleep(30)").detail
    assert wait_for_exit(marker)


def test_missing_bubblewrap_raises_with_an_install_hint(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CrucibleError, match="apt install bubblewrap"):
        CodeChecker()


def test_sandbox_startup_failure_raises(checker, monkeypatch):
    monkeypatch.setattr(process, "GUEST_PATH", Path("/no/such/guest.py"))
    with pytest.raises(CrucibleError, match=r"did not start: bwrap: .*guest"):
        CodeChecker().check_response("assert f() == 1", "def f(): return 1")
