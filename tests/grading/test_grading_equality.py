"""Mathematical equality: equivalent notations match, and similar but different values do not."""

import pytest

EQUIVALENT_NOTATIONS = [
    # numbers
    (
        "5",
        "5.0",
        "$5",
        r"\$5.00",
        "5 apples",
        "10/2",
        "+5",
        "05",
        "five",
        r"5\text{ cm}",
        "5 m",
        "x = 5",
        "5.",
    ),
    (r"\frac{1}{2}", "0.5", ".5", "1/2", r"\dfrac12", r"\frac 2 4", "½", "2^{-1}", r"\sin 30^\circ", "1:2"),
    ("1200", "1,200", r"1,\!200", "1{,}200", r"1\,200", "1.2e3", r"1.2 \times 10^3", "1.2 thousand"),
    ("-3", "−3", "-$3", "(-3)", r"\sqrt[3]{-27}", "4 - 7 = -3", r"\lfloor -2.5 \rfloor"),
    (r"\frac{7}{3}", r"2\frac{1}{3}", "2 1/3", r"2.\overline{3}", "2⅓", r"\frac73 \approx 2.33"),
    ("120", "5!", r"\binom{10}{3}", r"{10 \choose 3}", "12 x 10 = 120", "|-120|"),
    ("3", r"\log_2 8", r"\ln e^3", r"(\sqrt{7}+2)(\sqrt{7}-2)", r"\text{three}", "3rd"),
    ("0", r"\sqrt{5+2\sqrt6} - \sqrt2 - \sqrt3", "-0", "0.00"),
    (r"\infty", r"+\infty", "∞", "infinity"),
    # radicals and expressions
    (r"2\sqrt{3}", r"\sqrt{12}", r"2\sqrt3", "2√3", "2*sqrt(3)", r"\frac{6}{\sqrt 3}"),
    ("1+i", r"\frac{2}{1-i}", r"\sqrt2 e^{i\pi/4}", r"1 + \mathrm{i}"),
    ("2e-1", r"2\mathrm{e} - 1"),
    ("(x+1)^2", "x^2+2x+1", "x² + 2x + 1", "x**2 + 2*x + 1", "f(x) = 1 + x(x+2)"),
    ("2abc", "2cba", r"2 \cdot a b c"),
    (r"\sin 2x", r"2\sin x\cos x", "2 sin(x) cos(x)"),
    (r"\tan^{-1} x", r"\arctan(x)", r"\operatorname{arctan} x"),
    (r"a_1 + a_{2}", "a_2+a_{1}"),
    # equations and inequalities
    ("2x - y + 1 = 0", "4x + 2 = 2y", "y - 2x = 1"),
    ("x + y < 1", "1 > x + y", "2x < 2 - 2y"),
    # tuples, intervals, sets and matrices
    ("(1, 2)", r"\left( 1.0,\ 2 \right)", "(x, y) = (1, 2)", "x = 1, y = 2", "1 < t < 2"),
    ("(1, 200)", "(1,200)"),
    (r"[3, \infty)", r"x \ge 3", "3 <= y", r"x \in [3, +\infty)", r"\{x \mid x \geq 3\}"),
    ("(0, 4]", r"0 < x \le 4", r"4 \ge x > 0", r"x > 0 \text{ and } x \le 4", r"(0, 2] \cup (1, 4]"),
    (r"(-\infty, 1) \cup (1, \infty)", r"x \ne 1", r"\mathbb{R} \setminus \{1\}", "x > 1 or x < 1"),
    (r"\{1, 3\}", "3, 1", "1 and 3", r"x = 3 \text{ or } x = 1", r"2 \pm 1", r"x = 2 \pm 1", "{3, 1}"),
    (r"\emptyset", r"\varnothing", r"\{\}", r"\text{no solution}"),
    (
        r"\begin{pmatrix} 1/2 & 0 \\ 2 & x \end{pmatrix}",
        r"\begin{bmatrix}0.5&0\\2&x\\\end{bmatrix}",
        r"\left[\begin{array}{cc} \frac12 & 0 \\ 2 & x \end{array}\right]",
    ),
    ("(1, 2, 3)", r"\begin{pmatrix} 1 \\ 2 \\ 3 \end{pmatrix}", r"\langle 1, 2, 3 \rangle"),
    # bases, choices, clock times and words
    ("102_3", "102_{3}", "(102)_3", r"102 \text{ base } 3"),
    ("B", "(B)", r"\text{(B)}", r"\textbf{(B) } 12", "B) 12", "B."),
    ("4:30 p.m.", r"4:30 \text{ PM}", "04:30pm"),
    (r"\text{Ellipse}", "ellipse", "an ellipse", r"\textbf{ellipse.}"),
    (r"\text{even}", '"even"', r'\text{"even"}', "“Even”.", "'even'", "``even''", "`even`"),
    ("-7, 9", '"-7", "9"', '"9, -7"'),
]

LENIENT_MATCHES = [
    (r"25\%", "25"),
    (r"25\%", "0.25"),
    ("0.25", "25 percent"),
    (r"\frac{\pi}{4}", r"45^\circ"),
    (r"45^{\circ}", "45 degrees"),
    (r"1.5\text{ m}", "150 cm"),
    (r"9 \text{ cm}^2", "9 square centimeters"),
    (r"\$0.75", "75 cents"),
    ("102_3", "102"),
    ("2.718", "e"),
    ("1/7", "0.142857"),
    ("y = 2x + 1", "2x - y + 1 = 0"),
    ("f(x) = 3x", "f(t) = 3t"),
    ("f(x) = 3x", "y = 3x"),
    ("f(n) = n + 4", r"f(n) = n + 4 \text{ for all } n"),
    ("7", "a + b = 7"),
    (r"\lfloor 2^n/3 \rfloor", r"\left\lfloor \frac{2^{n+1}}{6} \right\rfloor"),
    ("4^x (x + 1)", "2^{2x} x + 4^x"),
    ("12", r"\text{(B) } 12"),
    ("4, 9", "Width: 9, Height: 4"),
    ("2 m", "2m"),
    (r"\\frac{\\pi}{2}", r"\pi/2"),
    (r"\sqrt{a}\sqrt{b}", r"\sqrt{ab}"),
    ("\x0crac{1}{4}", "0.25"),
]

MISMATCHES = [
    ("1/3", "0.33"),
    ("1/3", "0.333"),
    (r"\pi", "3.14"),
    ("2.50", "2.501"),
    ("1000000", "1000001"),
    (r"2^{200} + \sqrt2", r"2^{200} + \sqrt3"),
    (r"10^{-80}\pi", "0"),
    ("5", "-5"),
    ("even", '"odd"'),
    ("f(x) + g(x)", "f '(x) + g'(x)"),
    ("x^{} + y^{}", "x^{'} + y^{'}"),
    ("53", "5'3\""),
    ("5", "5x"),
    ("5", "5 million"),
    ("5", "5 squared"),
    ("5", "5 or 6"),
    ("5", "x > 5"),
    ("5", "5 apples and 2 pears"),
    ("6", "2 3"),
    ("6", "2x = 6"),
    ("0", "x^2 - 4 = 0"),
    ("1", "(-2)!!"),
    ("21/2", "2 1/2"),
    ("1/0", "2/0"),
    (r"\infty", r"-\infty"),
    ("x", "|x|"),
    ("x", "y"),
    ("|x - 500|", "500 - x"),
    (r"\lfloor n/100 \rfloor", r"\lfloor n/200 \rfloor"),
    ("x + y", "|x + y|"),
    ("1", "(-1)^n"),
    (r"\lfloor n/2 \rfloor", r"\lceil n/2 \rceil"),
    (r"\sqrt{x - 100}", r"\sqrt{x - 101}"),
    ("x = 3", "y = 3"),
    ("x = 3", "2x = 6"),
    ("x + y = 0", "0"),
    ("x + y < 1", "x + y > 1"),
    ("x + y < 1", r"x + y \le 1"),
    ("x = 1, y = 2", "x = 2, y = 1"),
    ("x > 0, y < 0", "x < 0, y > 0"),
    ("(1, 2)", "(2, 1)"),
    ("(1, 2)", "[1, 2)"),
    ("(1, 2)", r"\{1, 2\}"),
    ("1, 2", "1, 2, 3"),
    ("1, 1, 2", "1, 2, 2"),
    (r"1 \pm \sqrt2", r"1 + \sqrt2"),
    (r"\begin{pmatrix}1&2\\3&4\end{pmatrix}", r"\begin{pmatrix}1&3\\2&4\end{pmatrix}"),
    (r"\begin{pmatrix}1&2\end{pmatrix}", r"\begin{pmatrix}1\\2\end{pmatrix}"),
    ("5 cm", "5 km"),
    ("5 hours", "5 miles"),
    (r"5\text{ cm}^2", r"5\text{ cm}^3"),
    ("102_3", "11"),
    ("(B)", "(C)"),
    ("(B)", "(B) or (C)"),
    ("4:30 pm", "4:30 am"),
    ("4:30 pm", "2:15 pm"),
    ("listen", "silent"),
    ("no", "on"),
]


@pytest.mark.parametrize("notations", EQUIVALENT_NOTATIONS, ids=lambda notations: notations[0])
def test_equivalent_notations_match_symmetrically_and_share_a_form(grader, notations):
    first = notations[0]
    for other in notations[1:]:
        assert grader.grade(first, other, bare=True).correct, other
        assert grader.grade(other, first, bare=True).correct, other
        assert grader.canonical(other, bare=True).form == grader.canonical(first, bare=True).form, other


def test_different_values_have_distinct_forms(grader):
    forms = {grader.canonical(notations[0], bare=True).form for notations in EQUIVALENT_NOTATIONS}
    assert len(forms) == len(EQUIVALENT_NOTATIONS)


@pytest.mark.parametrize(("gold", "answer"), LENIENT_MATCHES)
def test_ambiguous_answer_matches_compatible_gold(grader, gold, answer):
    assert grader.grade(gold, answer, bare=True).status == "right"


@pytest.mark.parametrize(("gold", "answer"), MISMATCHES)
def test_similar_but_different_values_are_wrong(grader, gold, answer):
    assert grader.grade(gold, answer, bare=True).status == "wrong"
