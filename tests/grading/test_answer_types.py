"""The `choice` and `text` answer types, type inference, and the handler table."""

from typing import get_args

import pytest

from crucible.core import AnswerFormat, AnswerType, CanonicalAnswer, CrucibleError, Verdict
from crucible.core.answer_formats import parse_answer_type
from crucible.grading.answer_types import ANSWER_HANDLERS
from crucible.grading.answer_types.protocol import AnswerHandler
from crucible.grading.formats import parse_choices, resolve_format, resolve_option_indexes, validate_gold

CHOICE = AnswerFormat("choice")
ORGANISMS = AnswerFormat(choices=("B cells", "A virus", "E. coli", "the red blood cells", "blood"))
LENGTHS = AnswerFormat(choices=("5 cm", "5 km", "1/2", "1,200"))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("d", "D"),
        ("(D)", "D"),
        ("**D.** Mitosis", "D"),
        ("D. Mitosis, since option A needs two cells.", "D"),
        ("The answer is (J).", "J"),
        ("ANSWER: $D$", "D"),
        (r"\boxed{\textbf{(D)}\ 12}", "D"),
        (r"\boxed{\text{D: Mitosis}}", "D"),
        ("✅ **Correct answer:** **D**", "D"),
        ("Final Answer: Option D", "D"),
        ("The best choice is D because A is too slow.", "D"),
        ("The correct answer to this question about cells is D.", "D"),
        ("The answer is A because it divides.", "A"),
        ("The answer is a matter of division, so option D is correct.", "D"),
        ("Answer: I think it is D.", "D"),
        ("Answer: D, I think.", "D"),
        ("Answer: D, C is too slow.", "D"),
        ("Answer: D. Vitamin A and C", "D"),
        ("Answer: D\n\nOption A is correct only in plants.", "D"),
        ("The answer is C. Wait, that is meiosis. The answer is D.", "D"),
        ("The answer is C? No.\n\nD", "D"),
        ("The answer is D. If it halved, the answer would be C.", "D"),
        ("A) wrong\nB) wrong\nC) wrong\nD) fits\n\nI would choose D.", "D"),
        ("A. Fusion is not correct.\nB. Fission is not correct.\n\nSo D is the right one.", "D"),
        ("Answer:\nA. too slow\nB. too fast\nC. too small\n\nThat leaves option D.", "D"),
        ("The cell divides in two.\n\n**D) Mitosis**", "D"),
        ("The answer is D. The incorrect answers are A and B.", "D"),
        ("Answer: D\n\nA common wrong answer is C.", "D"),
        ("Answer: D\n\nAnswer choices: A) 1 B) 2", "D"),
        ("It splits. Therefore, D.", "D"),
        ("The claim that is NOT true is:\nD. Cells fuse.\n\nThey never do.", "D"),
        ("综上，故选D。", "D"),
        ("Answer: D\n\nQuestion: What is a cell?\nA. x\nB. y\nAnswer: A", "D"),
        ("D\n\nQuestion: What is a cell?\nA. x\nB. y\nAnswer: A", "D"),
        ('{"answer": ["C", "A"]}', "A, C"),
        ("Answer: ACD", "A, C, D"),
        ("The correct options are (C) and (A).", "A, C"),
        ("Answer: A) fusion and C) fission", "A, C"),
        ("The correct answers are:\nA. fusion\nC. fission", "A, C"),
        ("Both A and C are correct.", "A, C"),
        (r"\boxed{A} and \boxed{C}", "A, C"),
        ("Answer: B or C", "B or C"),
        ("The answer is B (12) or C (14).", "B or C"),
        ("Answer: B. 12 or C. 14", "B or C"),
        ("答案：B或C", "B or C"),
        ("答案：A和C", "A, C"),
        ("A and C", "A, C"),
        ("The correct answers are A (fusion) and C (fission).", "A, C"),
        ("Answer:\n\n**A. Fusion**\n\n**C. Fission**", "A, C"),
        ("Correct options:\n- **A**\n- **C**", "A, C"),
        ("Answer: A. Vitamins B and C. Both dissolve.", "A"),
        ("The answer is A (12), and B (14) is wrong.", "A"),
        ("Answer: B\n\nThe next best answer is C.", "B"),
        ("Answer: B/C", "B or C"),
        ("The answer is B (or maybe C).", "B or C"),
        ("The answer is either (B) or (C).", "B or C"),
        ("Answer: B) fusion or C) fission", "B or C"),
        ("Answer: B. Or maybe C.", "B or C"),
        ("The answer is not B.", None),
        ("Option B is incorrect.", None),
        ("A cell divides.", None),
        ("I cannot tell.", None),
        ("A) fusion\nB) fission\nC) mitosis", None),
    ],
)
def test_selected_options_are_extracted(grader, response, expected):
    assert grader.canonical(response, answer_format=CHOICE).form == expected


@pytest.mark.parametrize(
    ("answer_format", "response", "expected"),
    [
        (ORGANISMS, "The answer is B cells.", "A"),
        (ORGANISMS, "Answer: E. coli", "C"),
        (ORGANISMS, "Answer: A virus", "B"),
        (ORGANISMS, "Answer: A", "A"),
        (ORGANISMS, "So oxygen is carried by the red blood cells.", "D"),
        (ORGANISMS, "It is not E. coli.", None),
        (ORGANISMS, "Answer: H", None),
        (LENGTHS, r"\boxed{0.5}", "C"),
        (LENGTHS, r"\boxed{5000 \text{ m}}", "B"),
        (LENGTHS, "So after 3 days she has 1200 coins.", "D"),
        (AnswerFormat(choices=("Rs. 5", "Rs. 7")), r"It costs Rs. \boxed{7}.", "B"),
        (AnswerFormat(choices=("1", "-1")), "Option B fits. Its square is 1.", "B"),
        (LENGTHS, r"\boxed{5}", None),
        (LENGTHS, "The answer is 7.", None),
    ],
)
def test_option_is_matched_by_text_or_value(grader, answer_format, response, expected):
    assert grader.canonical(response, answer_format=answer_format).form == expected


def test_hedge_or_partial_selection_is_wrong(grader):
    assert grader.grade("B", "Answer: B or C").status == "wrong"
    assert grader.grade("BC", "Answer: B or C").status == "wrong"
    assert grader.grade("B", "Answer: B, C").status == "wrong"
    assert grader.grade("B, C", "Answer: C and B").status == "right"


def test_choice_gold_accepts_option_text(grader):
    assert grader.grade("E. coli", "Answer: C", answer_format=ORGANISMS).correct
    with pytest.raises(CrucibleError, match="letters from A to E, or an option's text; got 'yeast'"):
        grader.grade("yeast", "Answer: C", answer_format=ORGANISMS)


def test_truncated_choice_requires_complete_statement(grader):
    assert grader.grade("B", "Answer: B\nBecause the", truncated=True).correct
    assert grader.grade("B", "Answer: B", truncated=True).status == "no_answer"
    assert grader.grade("B", "Option B is correct if the", truncated=True).status == "no_answer"


@pytest.mark.parametrize(
    ("gold", "response", "expected"),
    [
        ("Oslo", "oslo.", True),
        ("Oslo", "The capital of Norway is Oslo.", True),
        ("Oslo", "Oslo is the capital of Norway.", True),
        ("Oslo", "The capital is **Oslo**, on a fjord. It has 700,000 people.", True),
        ("Oslo", "Answer: The capital is Oslo.", True),
        ("Oslo", "The answer is Oslo or Bergen.", False),
        ("Oslo", "The answer is Oslo (or maybe Bergen).", False),
        ("Oslo", "The capital is not **Oslo**.", False),
        ("John F. Kennedy", "The answer is John F. Kennedy, a president.", True),
        ("Oslo", "So the largest city is Oslo with 700,000 people.", True),
        ("05/01/2021", "The answer is 10/02/2021.", False),
        ("05/01/2021", "The answer is 05/01/2021.", True),
        ("4 July", "The answer is 4 June.", False),
        ("Apollo 11", "The answer is Apollo 11.", True),
        ("Oslo", "So the city with the most people is Oslo at 700,000.", True),
        ("Malmo", "Malmö", True),
        ("the Nile", r"\boxed{\text{Nile}}", True),
        ("New York", "Final answer: **new york**", True),
        ("yes", "Yes, 7 is prime, as it has 2 divisors.", True),
        ("yes", "Yes or no, it depends.", False),
        ("yes", "Yes, it seems so at first. But 9 = 3 * 3.\nAnswer: no", False),
        ("False", "The statement is false because 9 = 3 * 3.", True),
        ("valid", "The argument is not valid.", False),
        ("Fe", "The symbol is Fe.", True),
        ("Fe", r"\boxed{eF}", False),
        ("Co", r"\boxed{CO}", False),
        ("H2O", r"\boxed{\text{H}_2\text{O}}", True),
        ("Ann and Bo", "Answer: Bo and Ann", True),
        ("ant, bee", "Answer: bee, ant", False),
        ("Москва", "Ответ: москва", True),
        ("北京", "答案是北京。", True),
    ],
)
def test_text_answer_is_compared_after_normalisation(grader, gold, response, expected):
    assert grader.grade(gold, response).correct == expected


@pytest.mark.parametrize(
    ("answer_type", "golds"),
    [
        ("choice", ["B", "(J)", r"\text{(C)}", "AC", "A, C", "['A', 'C']", "C) Mitosis"]),
        ("text", ["Yes", "no", "Fe", "CO2", r"\text{even}", "J. Smith", "BCA", "10 Downing Street", "B12", "東京"]),
        ("math", ["12", "#### 12", "x", "xy", "five", r"\pi", "5 cm", "5 Dollars", "(B) 12", "no solution"]),
    ],
)
def test_answer_type_is_inferred_from_gold_syntax(answer_type, golds):
    for gold in golds:
        assert resolve_format(AnswerFormat(), gold).answer_type == answer_type, gold


def test_pattern_overrides_default_extraction(grader):
    answer_format = AnswerFormat(pattern=r"RESULT (\S+)")
    response = "<think>RESULT 3</think>RESULT 4\nRESULT 1/2\nThe answer is 9."
    assert grader.grade("0.5", response, answer_format=answer_format).correct
    assert grader.grade("9", "The answer is 9.", answer_format=answer_format).status == "no_answer"
    assert grader.grade("1", "RESULT 1", truncated=True, answer_format=answer_format).status == "no_answer"
    with pytest.raises(CrucibleError, match="at most one capturing group"):
        grader.grade("1", "1", answer_format=AnswerFormat(pattern="(a)(b)"))


@pytest.mark.parametrize(
    "options", [["x", "y"], ["A)x", "B)y"], ["(a) x", "(b) y"], {"B": "y", "A": "x"}, {"text": ["x", "y"]}]
)
def test_options_are_parsed_without_their_letters(options):
    assert parse_choices(options) == ("x", "y")


def test_integer_golds_require_an_unambiguous_index_base():
    words, numbers = [("x", "y", "z")] * 2, [("7", "8", "9")] * 2
    assert resolve_option_indexes(["0", "2"], words) == ["A", "C"]
    assert resolve_option_indexes(["1", "3"], words) == ["A", "C"]
    assert resolve_option_indexes(["7", "9"], numbers) == ["A", "C"]
    with pytest.raises(CrucibleError, match="indexes from 0 or indexes from 1"):
        resolve_option_indexes(["1", "2"], words)


def test_every_answer_type_has_a_handler_and_parses():
    assert set(ANSWER_HANDLERS) == set(get_args(AnswerType))
    assert [parse_answer_type(f" {name.upper()} ") for name in ANSWER_HANDLERS] == list(ANSWER_HANDLERS)


def test_unknown_answer_type_raises_in_every_entry_point(grader):
    answer_format = AnswerFormat("essay")
    for call in [
        lambda: parse_answer_type("essay"),
        lambda: validate_gold("1", answer_format),
        lambda: grader.grade("1", "1", answer_format=answer_format),
        lambda: grader.canonical("1", answer_format=answer_format),
        lambda: grader.extract_answer("1", answer_format=answer_format),
        lambda: grader.compare_answer("1", None, answer_format),
        lambda: grader.canonicalise_answer(None, answer_format),
    ]:
        with pytest.raises(CrucibleError, match="answer_type must .*; got 'essay'"):
            call()


class ExactMatchHandler(AnswerHandler):
    def extract_answer(self, text, context, *, truncated, bare):
        return None if truncated else text.strip() or None

    def is_correct(self, gold, answer, context):
        return answer == gold

    def canonicalise_answer(self, answer, context):
        return CanonicalAnswer(answer, answer)


def test_registered_handler_receives_preprocessed_text(grader, monkeypatch):
    monkeypatch.setitem(ANSWER_HANDLERS, "exact", ExactMatchHandler())
    answer_format = AnswerFormat("exact")
    response = '<think>0.5</think>{"answer": "1/2"}'
    assert grader.grade("#### 1/2", response, answer_format=answer_format) == Verdict("1/2", "right")
    assert grader.grade("0.5", response, answer_format=answer_format) == Verdict("1/2", "wrong")
    assert grader.canonical(response, answer_format=answer_format) == CanonicalAnswer("1/2", "1/2")
