import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crucible.recording.arithmetic import find_false_equations, score_step


@pytest.mark.parametrize(
    ("step", "right", "wrong"),
    [
        ("So she has 12 + 7 = {} rolls.", "19", "20"),
        ("74 sacks per day * 51 days = {} sacks", "3,774", "386"),
        ("12 (current) - 21 (lost) = {}", "-9", "-12"),
        (r"Then \( \frac{{3}}{{4}} \times 80 = {} \).", "60", "65"),
        (r"\[ 6 \text{{ hours}} \times \$15 = \${} \]", "90", "80"),
        ("- 5 x $2.50 = **${}**", "12.50", "12.05"),
        ("Total = (3 + 4) * 2 = {}", "14", "11"),
        ("2. The share is 10 / 3 = {}", "3.33", "3.53"),
        ("20% of 50 = {}", "10", "25"),
        ("That is 20 / 50 = {}.", "40%", "45%"),
        ("3 + 4 = {} + 2 = 9", "7", "6"),
        ("2 * 6 = {}", "4 * 3", "4 * 4"),
        ("She has some left (9 − 4 = {}).", "5", "6"),
        ("0.1 + 0.2 = {}", "0.3", "0.4"),
        ("<<48/2={}>>", "24", "25"),
    ],
)
def test_a_true_equation_passes_and_a_false_one_fails(step, right, wrong):
    assert (score_step(step.format(right)), score_step(step.format(wrong))) == (1, 0)


@pytest.mark.parametrize(
    "step",
    [
        "",
        "No numbers here.",
        "44 - x + 9 = 44",
        "x + 3 + 4 = 10",
        "2x + 3 = 11",
        "3 + 4 = 2x",
        "3 + 4 = 10 - y",
        "1 hour = 60 minutes",
        "2^3 + 1 = 9",
        r"\sqrt{16} + 1 = 5",
        "3 1/2 + 1 = 4.5",
        "7 / 2 = 3 1/2",
        "17 / 5 = 3 remainder 2",
        "5:30 + 2 = 7:30",
        "Apples + 3 + 4 = 12",
        "1 / 0 = 5",
        "9**9**9**9 = 1",
        "__import__('os').getpid() + 1 = 2",
    ],
)
def test_what_is_not_plain_arithmetic_passes(step):
    assert find_false_equations(step) == []


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.text("0123456789+-*/=().,% x$\n\\{}", max_size=30))
def test_any_text_gets_a_score(step):
    assert score_step(step) in (0, 1)


@pytest.mark.parametrize("step", ["(" * 5000 + "1 + 1 = 3", "9" * 5000 + " * 2 = 4", "1 + " * 5000 + "1 = 5001"])
def test_a_side_too_long_to_read_passes(step):
    assert score_step(step) == 1
