"""The benchmark table and the parsers."""

import gzip
import json

import pytest

from crucible.core import CrucibleError, compute_digest
from crucible.datasets.benchmarks import BENCHMARKS, is_benchmark_local, load_benchmark
from crucible.datasets.code import parse_humaneval, parse_mbpp
from crucible.datasets.parsers import parse_aime, parse_gsm8k, parse_math500
from crucible.datasets.sources import PinnedFile
from crucible.sandbox import CodeChecker, Isolation


@pytest.mark.parametrize(
    ("name", "problem_count", "identities_digest"),
    [
        ("aime24", 30, "7e5d98a48d2bce3da973eb3f"),
        ("aime25", 30, "85097cf6bf3fad3f150e8b31"),
        ("aqua", 254, "f19a44518f8749050e159b4f"),
        ("elements", 118, "224afd352da8513b59b8dfb3"),
        ("gsm8k", 1319, "e04f025bbcf57a1283fd83ea"),
        ("humaneval", 164, "57709fe6224e7a13ae6fb29a"),
        ("imo_proof", 60, "f59cdda5e6023b717e357ddf"),
        ("math500", 500, "710adead2ee474929e8c33b4"),
        ("mbpp", 427, "534e402270f456c3d8225317"),
        ("mmlu_stem", 3018, "dff0179df3d1275c3d9a9450"),
        ("svamp", 1000, "04afeef53f12daa6adbfac22"),
    ],
)
def test_ids_and_digests_are_pinned(name, problem_count, identities_digest):
    if not is_benchmark_local(name):
        pytest.skip(f"the benchmark {name} is not available offline")
    identities = [[problem.id, problem.ref.digest, problem.reference_digest] for problem in load_benchmark(name)]
    assert (len(identities), compute_digest(identities)) == (problem_count, identities_digest)


def test_unknown_benchmark_raises_and_is_not_local():
    with pytest.raises(CrucibleError, match=r"benchmark.*'svmap'.*elements.*svamp"):
        load_benchmark("svmap")
    assert not is_benchmark_local("svmap")


def test_file_names_are_unique():
    sources = [source for entry in BENCHMARKS.values() for source in (entry if type(entry) is tuple else [entry])]
    names = [source.file for source in sources if isinstance(source, PinnedFile)]
    assert len(set(names)) == len(names)


def test_gsm8k_and_aime_gold_is_the_normalized_final_answer():
    assert parse_gsm8k(rb'{"question": "Q", "answer": "2 * 600\n#### 1,200"}')[0].gold == "1200"
    assert parse_aime("aime", b'{"problem": "Q", "answer": "025"}')[0].gold == "25"


def test_math500_gold_is_the_answer_and_not_the_worked_solution():
    row = {"problem": "Add.", "solution": "Long.", "answer": "\\frac12", "unique_id": "test/algebra/5.json"}
    (problem,) = parse_math500(json.dumps(row).encode())
    assert (problem.id, problem.question, problem.gold) == ("algebra-5", "Add.", "\\frac12")


def test_mbpp_shows_the_first_assert_and_hides_the_others():
    tests = ["assert f(1) == 11", "assert f(2) == 22", "assert f(3) == 33"]
    row = {"task_id": 7, "prompt": "Write f.", "code": "", "test_imports": ["import math"], "test_list": tests}
    (problem,) = parse_mbpp(json.dumps([row]).encode())
    assert problem.grader == "code"
    assert problem.question == "Write f.\nYour code should pass this test:\nassert f(1) == 11"
    assert problem.code_spec.visible_test == "import math\nassert f(1) == 11"
    assert problem.gold == "import math\nassert f(2) == 22\nassert f(3) == 33"


def test_humaneval_shows_the_first_assert_and_tests_keep_their_own_helpers():
    row = {
        "task_id": "HumanEval/3",
        "entry_point": "halve",
        "prompt": 'def twice(x):\n    return 2 * x\n\ndef halve(x):\n    """Undo twice."""\n',
        "canonical_solution": "    return x // twice(1)\n",
        "test": "def check(candidate):\n    assert candidate(22) == 11\n    assert twice(candidate(8)) == 8\n",
    }
    (problem,) = parse_humaneval(gzip.compress(json.dumps(row).encode()))
    assert (problem.id, problem.code_spec.visible_test) == ("humaneval-3", "assert halve(22) == 11")
    assert "22" not in problem.gold
    checker = CodeChecker(Isolation.none)

    def is_correct(program):
        return checker.check_response(problem.gold, program, preamble=problem.code_spec.preamble).verdict.correct

    assert is_correct(problem.code_spec.solution)
    assert is_correct("def halve(x): return x // twice(1)")
    assert not is_correct("def twice(x): return 8\ndef halve(x): return 0")
