"""Loading a user's problems file."""

import json
import shutil

import pytest

from crucible.core import CrucibleError
from crucible.datasets.problem_files import load_problem_file
from crucible.sandbox import CodeChecker, Isolation

PROBLEMS_CSV = "id,question,answer\n" + "".join(f"p{n},What is {n} + 1?,{n + 1}\n" for n in range(4))


def test_ids_and_answers_are_read_as_text(tmp_path):
    path = tmp_path / "problems.csv"
    path.write_bytes(b"\xef\xbb\xbfMy quiz\r\n\r\nID;Question;Answer\r\n01;Half?;1/2\r\n;;\r\n1;Bond?;007\r\n")
    assert [(problem.id, problem.gold) for problem in load_problem_file(path)] == [("01", "1/2"), ("1", "007")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PROBLEMS_CSV + "p0,Again?,1", "line 6: it has the same id"),
        (PROBLEMS_CSV + "p9,What is 0 + 1?,1", "the same question"),
        (PROBLEMS_CSV + "p9,Why?,", "no answer or tests"),
        ("question,tests\nWhy?,f(1) == 1", "no assert"),
        ("question,tests\nWhy?,assert 1 == 1", "line 2: the tests use no name"),
        ("question,answer,tests\nA?,1,\nB?,,assert f()", "not both"),
    ],
)
def test_invalid_row_raises(tmp_path, content, message):
    (tmp_path / "problems.csv").write_text(content)
    with pytest.raises(CrucibleError, match=message):
        load_problem_file(tmp_path / "problems.csv")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
@pytest.mark.parametrize("tests", [["assert f(2) == 4", "assert f(3) == 6"], ["assert f(3) == 6"]])
def test_question_with_asserts_omits_a_hidden_test(tmp_path, tests):
    (tmp_path / "problems.jsonl").write_text(json.dumps({"question": "Double it.", "tests": tests}))
    (problem,) = load_problem_file(tmp_path / "problems.jsonl")
    assert "6" not in problem.question
    assert problem.code_spec.visible_test in problem.question
    checker, program = CodeChecker(Isolation.bubblewrap), "def f(x): return 4"
    assert checker.check_response(problem.code_spec.visible_test, program).verdict.correct
    assert not checker.check_response(problem.gold, program).verdict.correct


def test_question_with_stdio_tests_omits_a_hidden_test(tmp_path):
    tests = [{"input": "2\n", "output": "4\n"}, {"input": "5\n", "output": "10\n"}]
    (tmp_path / "problems.jsonl").write_text(json.dumps({"question": "Double a number.", "tests": tests}))
    (problem,) = load_problem_file(tmp_path / "problems.jsonl")
    assert "Expected output:\n4" in problem.question
    assert "10" not in problem.question
    checker = CodeChecker(Isolation.none)
    assert checker.check_response(problem.gold, "print(int(input()) * 2)").verdict.correct
    assert not checker.check_response(problem.gold, "print(int(input()) ** 2)").verdict.correct
