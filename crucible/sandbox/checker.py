"""Check a response's program against tests. The program and the tests run in separate sandboxes."""

import errno
import json
import subprocess
import tempfile
from dataclasses import dataclass
from functools import lru_cache
from subprocess import DEVNULL, PIPE

from crucible.core import CanonicalAnswer, CrucibleError, Verdict, VerdictStatus
from crucible.core.limits import MAX_RESPONSE_LENGTH, validate_text, validate_time_limit
from crucible.core.reasoning import split_reasoning
from crucible.sandbox import programs
from crucible.sandbox.canonical_forms import compute_canonical_form
from crucible.sandbox.continuation import get_prompt_definitions, join_continuation
from crucible.sandbox.imports import find_omitted_imports
from crucible.sandbox.process import BUBBLEWRAP_INSTALL_HINT, RESOURCE_LIMITS, Isolation, require_isolation, start_guest
from crucible.sandbox.scripts import collect_output
from crucible.sandbox.stdio import StdioTest, deserialize_stdio_tests, find_output_difference
from crucible.sandbox.suite import Suite, parse_suite
from crucible.sandbox.symbols import PARSE_ERRORS, find_bound_globals, find_read_globals, parse_source, try_parse_source

_SANDBOX_ERRORS = (": ModuleNotFoundError: ", f": OSError: [Errno {errno.ENOSYS}]")


@dataclass(frozen=True)
class CheckResult:
    verdict: Verdict
    detail: str = ""
    """The cause of a failure, which `crucible grade` prints. It is untrusted: a solution can control it."""


class CodeChecker:
    """Grades programs by running them. Results are cached by tests and program.

    Args:
        isolation: How the processes are isolated.
        time_limit: The seconds allowed for a solution and its asserts, or for each stdin/stdout test.

    Raises:
        CrucibleError: If `time_limit` is invalid, or `isolation` requires bubblewrap and it is not installed.
    """

    def __init__(self, isolation: Isolation = Isolation.bubblewrap, time_limit: float = 10.0) -> None:
        validate_time_limit(time_limit)
        require_isolation(isolation)
        self._isolation, self._timeout = isolation, time_limit
        self._run_tests = lru_cache(maxsize=1024)(self._run_tests_uncached)

    def check_response(
        self, tests: str, response: str, *, truncated: bool = False, preamble: str = "", prompt: str = ""
    ) -> CheckResult:
        """Run the program in `response` against `tests`.

        Args:
            tests: Python asserts, or the result of `parse_stdio_tests`.
            response: The model's output, which may include reasoning and prose.
            truncated: Whether the token limit cut `response` off.
            preamble: Imports and helpers that the program may use.
            prompt: Code that `response` may continue. If `response` is a complete program, the definitions in
                `prompt` are added to `preamble`.

        Returns:
            The verdict, whose answer is the program that ran, and the cause of a failure.

        Raises:
            UnsupportedTestsError: If `tests` imports a package that the sandbox lacks.
            CrucibleError: If `tests` or `response` is invalid, or the sandbox does not start.
        """
        prompt = prompt.replace("\r\n", "\n")
        required_names = _get_required_names(tests)
        code = _extract_program(response, required_names, truncated, prompt)
        if code is None:
            return CheckResult(Verdict(None, "no_answer"))
        # A prompt may hold a complete function, which must not pass in place of one that the response lacks.
        if required_names and prompt.strip() and not _get_global_names(code)[1].isdisjoint(required_names):
            preamble = f"{preamble}\n{get_prompt_definitions(prompt)}"
        status, detail = self._run_tests(tests, preamble, code)
        return CheckResult(Verdict(code, status), detail)

    def _run_tests_uncached(self, tests: str, preamble: str, code: str) -> tuple[VerdictStatus, str]:
        if stdio_tests := deserialize_stdio_tests(tests):
            return self._run_stdio_tests(stdio_tests, f"{preamble}\n{code}" if preamble else code)
        suite = parse_suite(tests)
        read_names, bound_names = _get_global_names(preamble, code)
        used_classes = read_names.intersection(suite.classes)
        # If the program and the tests were one file, the tests' classes would replace those of the same name.
        status, detail = self._run_asserts(suite, (preamble, code), used_classes)
        has_failed_assert = status == "wrong" and detail.endswith(": AssertionError")
        if status != "right" and not has_failed_assert and used_classes & bound_names:
            # The program may need a member that only its own class has.
            own_status, own_detail = self._run_asserts(suite, (preamble, code), used_classes - bound_names)
            if own_status == "right" or status != "wrong":
                status, detail = own_status, own_detail
        shared_state = suite.shared_state or ("random.seed" if "random.seed" in tests and "random" in code else None)
        if status == "wrong" and shared_state:
            return "unsupported", f"{detail} (the tests use {shared_state}, and run in a process of their own)"
        return status, detail

    def _run_asserts(self, suite: Suite, sources: tuple[str, ...], test_classes: set[str]) -> tuple[VerdictStatus, str]:
        """Run the solution and the tests as two guests. The solution has no descriptor for the pipe of the report."""
        isolation, timeout = self._isolation, self._timeout
        solution_job = {
            "sources": sources,
            "imports": find_omitted_imports(*sources),
            "forwards_output": any("stdout" in source for _, source in suite.statements),
            "test_classes": sorted(test_classes),
        }
        tests_job = {
            "statements": suite.statements,
            "required_names": suite.required_names,
            "modules": suite.modules,
            "helpers": suite.helpers,
            "test_classes": sorted(test_classes),
            "record_classes": sorted(test_classes.intersection(suite.record_classes)),
        }
        with (
            tempfile.TemporaryFile() as solution_stderr,
            start_guest(
                isolation, "solution", solution_job, timeout, stdin=PIPE, stdout=PIPE, stderr=solution_stderr
            ) as solution,
            start_guest(
                isolation, "tests", tests_job, timeout, stdin=solution.stdout, stdout=solution.stdin, stderr=PIPE
            ) as test_runner,
        ):
            try:
                report_json = test_runner.communicate(timeout=timeout)[1].decode(errors="replace")
            except subprocess.TimeoutExpired:
                return "timeout", f"it ran for more than {timeout:g} seconds"
            solution_stderr.seek(0)
            return _parse_report(report_json, suite, solution_stderr.read(1000).decode(errors="replace"))

    def _run_stdio_tests(self, tests: tuple[StdioTest, ...], source: str) -> tuple[VerdictStatus, str]:
        """Run `source` in a new sandbox for each test. The expected output never enters a sandbox."""
        timeout, imports = self._timeout, find_omitted_imports(source)
        for number, test in enumerate(tests, start=1):
            job = {"source": source, "input": test.input, "imports": imports}
            guest = start_guest(self._isolation, "script", job, timeout, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
            max_bytes = RESOURCE_LIMITS["RLIMIT_FSIZE"] + 4 * len(test.output or "")
            try:
                output, failure = collect_output(guest, timeout, max_bytes, BUBBLEWRAP_INSTALL_HINT)
            except TimeoutError:
                return "timeout", f"test {number}: it ran for more than {timeout:g} seconds"
            if failure:
                is_unsupported = any(error in failure for error in _SANDBOX_ERRORS)
                return "unsupported" if is_unsupported else "wrong", f"test {number}: {failure}"
            if test.output is not None and (difference := find_output_difference(test.output, output)):
                return "wrong", f"test {number}: {difference}"
        return "right", ""


def _get_global_names(*sources: str) -> tuple[set[str], set[str]]:
    """Return the global names that `sources` read, and those that they bind."""
    try:
        trees = [parse_source(source) for source in sources]
        return set().union(*map(find_read_globals, trees)), set().union(*map(find_bound_globals, trees))
    except PARSE_ERRORS:
        return set(), set()


def _parse_report(report_json: str, suite: Suite, solution_stderr: str) -> tuple[VerdictStatus, str]:
    """Return the status and detail for the report that `bridge.runner.TestRunner` wrote."""
    try:
        report = json.loads(report_json or '{"status": "failed", "detail": "the tests ended early"}')
    except ValueError:
        report = {"status": "unstarted"}
    if report["status"] == "unstarted":
        raise CrucibleError(
            f"The sandbox did not start: {(solution_stderr or report_json).strip()[:300]}. {BUBBLEWRAP_INSTALL_HINT}"
        )
    if report["status"] != "finished":
        return "unsupported" if report["status"] == "unsupported" else "wrong", report["detail"]
    skipped_groups = (group for group in suite.required_assert_groups if group.isdisjoint(report["passed_asserts"]))
    if skipped_lines := [suite.assert_lines[min(group)] for group in skipped_groups]:
        return "wrong", f"line {min(skipped_lines)} of the tests never ran to its end"
    return "right", ""


def canonicalize_program(visible_test: str, response: str, *, truncated: bool = False) -> CanonicalAnswer:
    """Extract the program from a response, and compute the form by which it votes. No code is run.

    Args:
        visible_test: The test that the question shows. It is used only for the names that it requires.
        response: The model's output.
        truncated: Whether the token limit cut `response` off.

    Returns:
        The program and its canonical form. The form is None if the program is missing, invalid or unused.
    """
    required_names = _get_required_names(visible_test)
    code = _extract_program(response, required_names, truncated)
    return CanonicalAnswer(code, compute_canonical_form(code, required_names) if code else None)


def _get_required_names(tests: str) -> tuple[str, ...] | None:
    """Return the names that a solution must define, or None for stdin/stdout tests."""
    return None if deserialize_stdio_tests(tests) else parse_suite(tests).required_names


def _extract_program(
    response: str, required_names: tuple[str, ...] | None, truncated: bool, prompt: str = ""
) -> str | None:
    """`required_names` is None for a script that reads standard input."""
    validate_text("response", response, MAX_RESPONSE_LENGTH)
    text = split_reasoning(response).text.replace("\r\n", "\n").removeprefix("\N{BYTE ORDER MARK}")
    if required_names is None:
        script = programs.extract_script(text, truncated=truncated)
        if not truncated and text.strip() and _continues_script(prompt, script or ""):
            return join_continuation(prompt, text, (), truncated=False) or f"{prompt}\n{script or ''}"
        return script
    if prompt.strip() and (program := join_continuation(prompt, text, required_names, truncated=truncated)):
        return programs.extract_program(program, required_names)
    return programs.extract_program(text, required_names, truncated=truncated)


def _continues_script(prompt: str, script: str) -> bool:
    """Whether `prompt` is code, and `script` is invalid without it, reads no input, or uses one of its names."""
    if not (definitions := get_prompt_definitions(prompt)):
        return False
    read_names, bound_names = _get_global_names(script)
    uses_prompt = not (read_names - bound_names).isdisjoint(_get_global_names(definitions)[1])
    return uses_prompt or not try_parse_source(script) or not programs.reads_input(script)
