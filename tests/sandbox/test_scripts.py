"""`run_script` under bubblewrap, and its Docker command line. No test uses a Docker daemon."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from crucible.core import CrucibleError
from crucible.execution.scripts import Sandbox
from crucible.sandbox import container
from crucible.sandbox.scripts import MAX_OUTPUT_BYTES, run_script

STUB_DOCKER = """#!{python}
import json, os, sys
arguments = sys.argv[1:]
with open({log!r}, "a") as log:
    print(json.dumps(arguments), file=log)
if arguments[0] == "run":
    os.chdir({directory!r})
    command = arguments[arguments.index("env"):]
    os.execvp("env", [{python!r} if argument == "/usr/local/bin/python" else argument for argument in command])
"""


@pytest.fixture
def read_docker_calls(tmp_path, monkeypatch):
    """Install a stub `docker` that runs the container's command as a plain process. Return a reader of its calls."""
    log = tmp_path / "log"
    (tmp_path / "docker").write_text(STUB_DOCKER.format(python=sys.executable, log=str(log), directory=str(tmp_path)))
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(container, "STARTUP_SECONDS", 0)
    return lambda: list(map(json.loads, log.read_text().splitlines()))


@pytest.fixture(params=Sandbox)
def sandbox(request):
    request.getfixturevalue("read_docker_calls" if request.param == Sandbox.docker else "checker")
    return request.param


@pytest.mark.parametrize(
    ("source", "output", "failure"),
    [
        ("import sys; print(input()[::-1]); print('aside', file=sys.stderr)", "bé\n", None),
        ("print(1); raise SystemExit", "1\n", None),
        ("print(1)\n[][0]", "1\n", "line 2: IndexError: list index out of range"),
        ("import os; os._exit(4)", "", "it ended with status 4"),
        ("bytearray(2**31)", "", "line 1: MemoryError: "),
        ("while True: print(end='x')", "x" * MAX_OUTPUT_BYTES, f"it printed more than {MAX_OUTPUT_BYTES} bytes"),
        ("import os; print(os.environ.get('MY_TOKEN'))", "None\n", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_result_has_the_output_and_the_failure(sandbox, monkeypatch, source, output, failure):
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    assert run_script(source, "éb", sandbox) == (output, failure)


def test_script_is_killed_at_the_timeout(sandbox):
    result = run_script("import time; time.sleep(999)", sandbox=sandbox, timeout=0.5)
    assert result.failure == "it ran for more than 0.5 seconds"


def test_script_has_no_sockets_or_host_files(checker, tmp_path):
    (tmp_path / "mine").write_text("secret")
    assert "FileNotFoundError" in run_script(f"open({str(tmp_path / 'mine')!r})").failure
    assert "OSError" in run_script("import socket; socket.socket()").failure


def test_container_is_isolated_limited_and_removed(read_docker_calls):
    run_script("pass", sandbox=Sandbox.docker)
    run_arguments, remove_arguments = read_docker_calls()
    options = run_arguments[: run_arguments.index(container.IMAGE)]
    option_values = dict(zip(options, options[1:], strict=False))
    assert option_values.items() >= {
        *{"--network": "none", "--pull": "never", "--cap-drop": "ALL", "--user": "65534:65534"}.items(),
        *{"--memory": str(2**30), "--memory-swap": str(2**30), "--cpus": "1", "--pids-limit": "64"}.items(),
    }
    assert {"--rm", "--read-only", "no-new-privileges"} <= set(options)
    assert not {"-v", "--volume", "--mount", "-e", "--env", "--env-file", "--privileged", "--device"} & set(options)
    assert remove_arguments == ["rm", "--force", option_values["--name"]]


def test_docker_client_accepts_the_command_and_a_missing_daemon_raises(tmp_path, monkeypatch):
    if not shutil.which("docker"):
        pytest.skip("Docker's client is not installed")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    invalid_command = [
        argument.replace("--cpus", "--cpu") for argument in container.build_docker_command("name", "script", 1)
    ]
    assert b"unknown flag" in subprocess.run(invalid_command, capture_output=True, check=False).stderr
    with pytest.raises(CrucibleError, match=r"(?s)did not start: .*connect.*docker pull"):
        run_script("pass", sandbox=Sandbox.docker)


@pytest.mark.parametrize("sandbox", Sandbox)
def test_missing_sandbox_raises_with_no_fallback(monkeypatch, sandbox):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CrucibleError, match="not on the PATH"):
        run_script("pass", sandbox=sandbox)
