"""Arbitrary model output is never executed, and never crashes the grader."""

import builtins
import random

import pytest
import sympy.parsing.sympy_parser

from crucible.core import AnswerFormat, CrucibleError
from crucible.grading import Grader
from crucible.grading.notation import normalise_notation
from crucible.grading.symbolic.equality import are_answers_equal
from crucible.grading.symbolic.forms import compute_forms

LATEX_TOKENS = r"""0 1 2 -3 0.5 x y e i A + - * / ^ _ ! = < , : | & \\ ( ) [ ] { } \{ \} $ \% \pi \infty \frac \sqrt
    \sin \log \tan \binom \pm \le \ne \in \cup \cap \approx \text \overline \lfloor \rfloor ^\circ or and cm
    \begin{pmatrix} \end{pmatrix} (1,2) [0,\infty) \{1\} \frac{1}{0} \mathbb{R}""".split()  # noqa: SIM905


def generate_latex_fragments(count, seed=0):
    generator = random.Random(seed)
    return [" ".join(generator.choices(LATEX_TOKENS, k=generator.randint(1, 6))) for _ in range(count)]


@pytest.mark.parametrize("wrapper", ["%s", r"\text{%s}", r"\frac{%s}{2}", r"\begin{pmatrix}%s\end{pmatrix}"])
def test_python_code_in_answer_is_not_executed(grader, tmp_path, wrapper):
    marker = tmp_path / "ran"
    code = wrapper % f"__import__('pathlib').Path('{marker}').touch()"
    assert grader.grade("1", code, bare=True).status == "wrong"
    assert grader.grade(code, "1", bare=True).status == "wrong"
    assert grader.canonical(code, bare=True).form
    assert not marker.exists()


def test_eval_exec_and_parse_expr_are_never_called(monkeypatch):
    answers = [
        r"1.5 x_{ab} + \sqrt{2}",
        r"f(x) = 2e5x",
        r"(0, 1] \cup \{3\}",
        "31_5",
        "5 km",
        *generate_latex_fragments(200),
    ]
    answers = [normalise_notation(answer) for answer in answers]
    # The first pass triggers the lazy imports, which call exec.
    expected = [(compute_forms(answer), are_answers_equal("x + 1", answer)) for answer in answers]
    sympy.core.cache.clear_cache()
    evaluated = []
    with monkeypatch.context() as patch:
        # sympify passes every string to parse_expr.
        for module, name in [
            (sympy.parsing.sympy_parser, "parse_expr"),
            (builtins, "eval"),
            (builtins, "exec"),
        ]:
            patch.setattr(module, name, lambda source, *_, **__: evaluated.append(source))
        results = [(compute_forms(answer), are_answers_equal("x + 1", answer)) for answer in answers]
    assert evaluated == []
    assert results == expected


def test_random_latex_gets_a_verdict(grader):
    answers = generate_latex_fragments(600, seed=1)
    for gold, answer in zip(answers, reversed(answers), strict=True):
        verdict = grader.grade(f"{gold} + 1", answer, bare=True)
        assert verdict.status != "timeout"
        assert grader.canonical(answer, bare=True).answer == verdict.answer


@pytest.mark.parametrize("gold", ["7", "J", "Paris"])
@pytest.mark.parametrize(
    "fragment",
    ["{", r"\boxed{", "$", "1,", "9", " ", "\n", r"\(", "answer is ", "if 1 ", "*", "A) ", '"answer": "', "<", "答案"],
)
def test_long_repetitive_response_is_graded(grader, fragment, gold):
    assert grader.grade(gold, fragment * (100_000 // len(fragment))).status in ("wrong", "no_answer")


@pytest.mark.parametrize("answer_format", [AnswerFormat("choice", ("1", "red", "x^2")), AnswerFormat("text")])
def test_random_prose_gets_a_verdict(grader, answer_format):
    fragments = [*"AB() .,:*\n1", "Answer:", "or ", "option ", " is ", "red", r"\boxed{", "}", "correct", "Question:"]
    generator = random.Random(0)
    for _ in range(2000):
        response = "".join(generator.choices(fragments, k=generator.randint(0, 9)))
        verdict = grader.grade("red", response, answer_format=answer_format)
        assert grader.canonical(response, answer_format=answer_format).answer == verdict.answer


def test_answer_beyond_length_or_depth_limit_is_compared_as_text(grader):
    for answer in ["1+" * 2000 + "1", "(" * 400 + "1" + ")" * 400, "{" * 900 + "1" + "}" * 900]:
        assert grader.grade(answer, answer, bare=True).status == "right"
        assert grader.grade("1", answer, bare=True).status == "wrong"


@pytest.mark.parametrize(
    ("gold", "response", "message"),
    [
        ("", "1", "empty"),
        (" $ $ ", "1", "empty"),
        (None, "1", "must be text"),
        ("1" * 10_001, "1", "limit is 10,000"),
        ("1", "1" * 1_000_001, "limit is 1,000,000"),
    ],
    ids=["empty", "only delimiters", "not text", "long gold", "long response"],
)
def test_invalid_gold_or_response_raises(grader, gold, response, message):
    with pytest.raises(CrucibleError, match=message):
        grader.grade(gold, response)


@pytest.mark.parametrize("time_limit", [0, -1, float("nan"), float("inf")])
def test_time_limit_must_be_positive_and_finite(time_limit):
    with pytest.raises(CrucibleError, match="time limit"):
        Grader(time_limit)
