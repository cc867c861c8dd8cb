"""The entry point inside a sandbox. Its role is `solution`, `tests` or `script`. It imports no Crucible module.

The role `script` needs only this file. The other two communicate through the package `bridge`.
"""

import builtins
import importlib
import json
import os
import resource
import sys
from typing import Any


def _prepare_process(job: dict[str, Any]) -> None:
    """Apply the job's limits and imports. Output goes to a file, so the limit on file size also limits output."""
    for name, limit in job["limits"].items():
        hard_limit = resource.getrlimit(getattr(resource, name))[1]
        effective_limit = limit if hard_limit == resource.RLIM_INFINITY else min(limit, hard_limit)
        resource.setrlimit(getattr(resource, name), (effective_limit, effective_limit))
    os.dup2(os.open(".input", os.O_RDONLY | os.O_CREAT), 0)
    output = os.open(".output", os.O_WRONLY | os.O_CREAT)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.set_int_max_str_digits(0)
    # The `site` module, which would define these two, is not imported.
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    # As built-ins, omitted imports are visible to the program but are not among its definitions.
    for statement in job.get("imports", ()):
        try:
            exec(statement, vars(builtins))
        except ImportError:
            continue


def _run_script(job: dict[str, Any]) -> None:
    """Run the script. The host receives its standard output and the cause of a failure, but not its standard error."""
    output, report = os.dup(1), os.dup(2)
    with open(".input", "w", errors="replace") as file:  # noqa: PTH123
        file.write(job["input"])
    _prepare_process(job)
    os.dup2(output, 1)
    os.write(report, b"started\n")
    try:
        exec(compile(job["source"], "script", "exec"), {"__name__": "__main__"})
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return
        import traceback

        frames = traceback.walk_tb(error.__traceback__)
        lines = [f"line {line}: " for frame, line in frames if frame.f_code.co_filename == "script"]
        os.write(report, f"{''.join(lines[-1:])}{type(error).__name__}: {error}"[:300].encode(errors="replace"))
        sys.exit(1)


def _run_role(role: str, job: dict[str, Any]) -> None:
    sys.path += job.get("import_paths", ())
    if role == "script":
        _run_script(job)
    elif role == "solution":
        importlib.import_module("bridge.solution").serve_solution(job, lambda: _prepare_process(job))
    else:
        importlib.import_module("bridge.runner").TestRunner(job).run_tests(lambda: _prepare_process(job))


if __name__ == "__main__":
    with os.fdopen(int(sys.argv[2]), closefd=sys.argv[2] != "0") as job_file:
        job = json.load(job_file)
    _run_role(sys.argv[1], job)
