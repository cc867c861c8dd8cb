"""The worker's lifecycle: startup, timeouts, crashes and termination."""

import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crucible.core import CanonicalAnswer, Verdict
from crucible.grading import Grader

POWER_TOWER = "9^{9^{9^{9^9}}}"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads another process's state")


def get_worker_process(grader):
    assert grader.grade("1/2", "0.5").correct
    return grader._worker._process


def get_process_state(pid):
    """Return R for running, S for sleeping, or Z for exited."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except FileNotFoundError, ProcessLookupError:
        return "Z"


def wait_for_state(pid, expected_state):
    deadline = time.monotonic() + 30
    while get_process_state(pid) != expected_state and time.monotonic() < deadline:
        time.sleep(0.02)
    return get_process_state(pid) == expected_state


def test_timeout_kills_worker_and_keeps_answer():
    with Grader(time_limit=0.5) as grader:
        first_worker = get_worker_process(grader)
        assert grader.grade("1", POWER_TOWER, bare=True) == Verdict(POWER_TOWER, "timeout")
        assert first_worker.poll() is not None
        assert grader.canonical(f"${POWER_TOWER}$", bare=True) == CanonicalAnswer(f"${POWER_TOWER}$", POWER_TOWER)
        second_worker = get_worker_process(grader)
    assert second_worker.poll() is not None


def test_worker_crash_raises_and_next_call_restarts_it():
    with Grader() as grader:
        worker = get_worker_process(grader)
        worker.kill()
        worker.wait()
        with pytest.raises(RuntimeError, match="died"):
            grader.grade("1/2", "0.5")
        assert get_worker_process(grader) is not worker


def test_threads_share_a_worker_that_outlives_the_thread_that_started_it():
    with Grader() as grader:
        with ThreadPoolExecutor(4) as pool:
            forms = list(pool.map(lambda n: grader.canonical(f"{2 * n}/2").form, range(40)))
        assert forms == [str(n) for n in range(40)]
        assert grader.grade("1/2", "0.5").correct


@linux_only
def test_worker_has_memory_limit(grader):
    assert resource.prlimit(get_worker_process(grader).pid, resource.RLIMIT_AS) == (2**30, 2**30)


@linux_only
def test_busy_worker_exits_when_parent_is_killed(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "from crucible.grading import Grader\n"
        "grader = Grader(time_limit=600)\n"
        "grader.canonical('1/2')\n"
        "print(grader._worker._process.pid, flush=True)\n"
        f"grader.canonical({POWER_TOWER!r}, bare=True)\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as parent:
        worker_pid = int(parent.stdout.readline())
        time.sleep(0.2)
        was_busy = wait_for_state(worker_pid, "R")
        parent.kill()
    assert was_busy
    assert wait_for_state(worker_pid, "Z")


def test_parent_process_does_not_import_sympy():
    code = (
        "import sys; from crucible.grading import Grader\n"
        "with Grader() as grader: print(grader.grade('1/2', '0.5').status, 'sympy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "right False\n"


def test_forms_do_not_depend_on_the_hash_seed(grader):
    answers = [r"\{b, a, \sqrt2\}", "xy + z^2", "x^2 + y^2 = 1", r"x < 0 \text{ or } x > 1"]
    code = (
        "from crucible.grading.symbolic.forms import compute_forms\n"
        f"print([compute_forms(answer)[0] for answer in {answers!r}])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert output.decode().strip() == str([grader.canonical(answer, bare=True).form for answer in answers])
