"""Run each reference solution of the code benchmarks in the sandbox, and a stub that returns None as a control."""

import sys
import time

from crucible.datasets.benchmarks import load_benchmark
from crucible.sandbox import CodeChecker
from crucible.sandbox.suite import parse_suite

CHECKS_PER_PROBLEM = 3


def check_references(name: str, checker: CodeChecker) -> int:
    """Print the results on the benchmark `name`, and return how many reference solutions fail."""
    problems = load_benchmark(name)
    start_time = time.perf_counter()
    pass_count, passed_by_stub = 0, []
    for problem in problems:
        spec = problem.code_spec
        assert spec
        results = [
            checker.check_response(tests, spec.solution, preamble=spec.preamble)
            for tests in (spec.visible_test, problem.gold)
        ]
        if all(result.verdict.correct for result in results):
            pass_count += 1
        else:
            print(f"  {problem.id}: {'; '.join(result.detail for result in results)}")
        stub = "\n".join(f"def {function}(*arguments): pass" for function in parse_suite(problem.gold).required_names)
        if checker.check_response(problem.gold, stub).verdict.correct:
            passed_by_stub.append(problem.id)
    mean_seconds = (time.perf_counter() - start_time) / (CHECKS_PER_PROBLEM * len(problems))
    print(
        f"{name}: {pass_count} of {len(problems)} references pass both test suites, at {mean_seconds:.2f} s per check."
    )
    print(f"  A function that returns None passes the hidden tests of: {', '.join(passed_by_stub) or 'none'}.")
    return len(problems) - pass_count


def main() -> int:
    checker = CodeChecker()
    failure_count = sum(check_references(name, checker) for name in ("mbpp", "humaneval"))
    return 1 if failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
