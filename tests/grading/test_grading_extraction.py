"""Extraction of `math` answers from boxes, statements, JSON and prose."""

import pytest

from crucible.core import AnswerFormat, CanonicalAnswer, Verdict

COMPLETE_RESPONSES = [
    # boxes
    (r"So $\boxed{\frac{1}{\sqrt{2}}}$ of the 3 parts.", r"\frac{1}{\sqrt{2}}"),
    (r"The set is \boxed{\{1, 2\}}.", r"\{1, 2\}"),
    (r"The roots are $\boxed{2}$ and $\boxed{-7}$.", "2, -7"),
    (r"We get \boxed{4}. I put the result in \boxed{}.", "4"),
    (r"$\boxed{\boxed{4}}$", "4"),
    (r"The answer is 3. No, it is \fbox{4}", "4"),
    (r"So we have $\boxed 4$.", "4"),
    # statements
    ("He ate 3.\nThe answer is: 12", "12"),
    ("4 * 3 = 12\n#### 12", "12"),
    ("#### 1. Add\n4 + 3 = 7", "7"),
    ("It costs 3 more.\nAnswer: $1,200.50", "1200.5"),
    ("**Final Answer:**\n\n17 crates", "17"),
    ("**Answer: 17**", "17"),
    ("The answer is **17** crates, 2 more than before.", "17"),
    ("The answer is 8. It took 3 steps.", "8"),
    ("The answer is 8.\nWait, 2 were lost. The answer is 6.", "6"),
    ("The answer is 8, because 5 + 3 is more than 7.", "8"),
    ("The final answer is $x^2 + 1$. I hope it is correct.", "x^2+1"),
    ("The answer is (C) 14.", "C"),
    ("Of the 3 runners, the answer is Maria.", "Maria"),
    ("<answer>2/3</answer>", "2/3"),
    ("Answer: Tom starts with 9 pens.\nHe loses 2.\nSo he has 7 pens.", "7"),
    ("Answer:\n1. Add 3 and 4.\n2. He has 7 pens.", "7"),
    ("He has 12 - 3 = 9.\nThe answer is reasonable.", "9"),
    ("Final answer: 9\nI checked, and the final answer is as expected.", "9"),
    ("Final answer: 9\nYour answer is clear, but long.", "9"),
    ("12 - 3 = 9\nFinal answer: He has 9 pens left.\n\nConfidence: 95%", "9"),
    ("12 - 3 = 9\n**Final Answer:** He has 9 pens left.\nRating: 4", "9"),
    ("Final answer: Tom starts with 9 pens.\nHe loses 2.\nSo he has 7 pens.", "7"),
    ("Plan: add 3 and 4.\nFinal answer: He buys 3 red pens. With the rest he has 7 pens.", "7"),
    ("12 - 3 = 9\nFinal answer: 9\nThe answer is submitted.", "9"),
    ("Final answer = 7\nThat took 3 steps.", "7"),
    ("3 + 4\n\n## Answer\n\n7\n\nThere were 2 terms.", "7"),
    ("$$\\textbf{Final Answer:} \\; \\frac{1}{2}$$", "0.5"),
    ("\\[ \\text{Answer: } 31 \\]", "31"),
    (r"\boxed{\text{Answer: } 31}", "31"),
    ("It is <|begin_of_box|>31<|end_of_box|>, not 30.", "31"),
    # a box, and a later statement
    ("Subtotal: \\boxed{20}\nWith tax:\n**Final Answer:** 22", "22"),
    ("First \\boxed{20}. I forgot the tax. The answer is 22 dollars.", "22"),
    ("\\boxed{2}\nFinal answer: 2.5", "2.5"),
    ("\\boxed{2}\nFinal answer: \\frac{1}{2}", "0.5"),
    ("\\boxed{20}\n#### 22", "22"),
    ("\\boxed{20}. With tax the answer would be 22.", "20"),
    ("\\boxed{20}. If tax is added, the answer is 22.", "20"),
    ("\\boxed{\\sqrt{2}}. The answer is approximately 1.41.", r"\sqrt{2}"),
    ("\\boxed{x^2+1}. The answer is a polynomial of degree 2.", "x^2+1"),
    ("\\boxed{20}\n\n**Answer:** The 4 boxes hold 20 pens.", "20"),
    (r"So $t_1 = \boxed{3}$ or $t_2 = \boxed{-1}$.", "-1, 3"),
    ("\\boxed{3}\nFinal answer: $3\\sqrt{2}$", r"3\sqrt2"),
    ("\\boxed{(1, 2)}\n\n**Answer:**\n- x = 1\n- y = 2", "(1, 2)"),
    ("First \\boxed{4}. Add 2.\nThe final answer is 6.", "6"),
    ("\\boxed{42}\n\nCheck the answer: 42 + 8 = 50.", "42"),
    ("\\boxed{12}\n\n**Explanation of the answer:** 3 groups of 4.", "12"),
    ("\\boxed{5}\n\nThe quick answer is 10, but it counts twice.", "5"),
    ("\\boxed{135}\n\n**Answer:** 2 hours and 15 minutes", "135"),
    ("\\boxed{2500000}\n\n**Answer:** $2.5M", "2500000"),
    ("\\boxed{12}\n\n**Answer: C**", "12"),
    ("**Answer:** She sells 9 eggs and makes **$18** a day.", "18"),
    # JSON
    ('{"answer": 12, "confidence": 0.8}', "12"),
    ('{"answer": "12", "steps": "A first try gave \\\\boxed{9}. The answer is 9? No."}', "12"),
    ('Here:\n```json\n{"steps": [{"answer": 3}], "final_answer": "\\frac{1}{2}"}\n```', "0.5"),
    ("{'answer': 'She has 12 pens after 3 days.'}", "12"),
    ('{"answer": [2, 5]}', "2, 5"),
    ('The format is {"answer": 0}. So \\boxed{12}.', "12"),
    # other scripts
    ("共有3组。所以答案是18个苹果。", "18"),
    ("答案：7.5万美元", "75000"),
    ("答え：１２", "12"),
    ("정답은 12입니다.", "12"),
    ("الإجابة: ١٢", "12"),
    ("उत्तर: १२", "12"),
    ("Ответ: 3,5 км за 2 часа", "3.5"),
    ("Die Antwort lautet 12.\nDas waren 3 Schritte.", "12"),
    ("La respuesta final es 12.\nSon 3 pasos.", "12"),
    ("Réponse\u00a0: 12\u202f500 €", "12500"),
    (r"\boxed{3{,}5}", "3.5"),
    # questions that the model invents, restates or asks itself
    ("The answer is 5.\n\nQ: What is 3 + 4?\nA: The answer is 7.", "5"),
    ("So \\boxed{5}.Human: What is 3 + 4?\nAssistant: \\boxed{7}", "5"),
    ("2 + 3 = 5, so he has 5.\n\n**Question 2:** Tom has 3 and gets 4. How many?\nHe has 7.", "5"),
    (" 5\n\nQuestion: What is 3 + 4?\nAnswer: 7", "5"),
    ("\\boxed{5}\n\n### Problem\nWhat is 3 + 4?\n\\boxed{7}", "5"),
    ("Given: 3 pens and 4 more.\nQuestion: how many in 1 box?\nThe answer is 7.", "7"),
    ("Question: How many are red?\nAnswer: 3\nQuestion: How many in all?\nAnswer: 7", "7"),
    ("The answer is 5.\nuser\nWhat is 3 + 4?\nassistant\nThe answer is 7.", "5"),
    ("The answer is 5.\n\nA box has 3 pens and gets 4. How many pens has it now?\nThe answer is 7.", "5"),
    ("The answer is 5.\n\nWait, did the problem not say that 2 more came later?\nThe answer is 7.", "7"),
    ("Draft: \\boxed{5}.\n\nProblem: I forgot 2 of them.\nSo \\boxed{7}.", "7"),
    ("Sure.\n\nProblem: Tom has 3 pens and gets 4.\n\nSolution: The answer is 7.", "7"),
    ("**Given:** v = 60\n\n**Question:** How far in 2 h?\n\n**Solution:** 60 * 2 = 120", "120"),
    ("Sure, so here it is.\n\n**Problem:** Find 60/4.\n\n**Solution:** \\boxed{15}", "15"),
    ("Q: How many at first?\nA: 4*3=12.\nQ: And with 3 more?\nA: 12+3=15.\nSo the answer is 15.", "15"),
    ("The answer is 5.<|end|>\n<|user|>\nAnd 3 + 4?<|end|><|assistant|>The answer is 7.", "5"),
    ("The answer is 5.\n\nA question for you: What is 3 + 4?\nIts answer: 7", "5"),
    # concluding sentences
    ("So he has 7 pens.\n\nConfidence: 95%", "7"),
    ("So he has 7 pens.\n\nQuery_success_probability = 0.9", "7"),
    ("The total is 5 + 3 = 8, which is 2 more than 6.", "8"),
    ("Therefore, Paco had 12 salty cookies left.", "12"),
    ("So, there are 3 more boys than girls in the 2 classes.", "3"),
    ("So he has 7 - 2 = 5 apples after 3 days.", "5"),
    ("So after 3 days, he has 5 apples.", "5"),
    ("In 4 weeks she reads 28 books.", "28"),
    ("Thus the 6 friends get 4 sweets each.", "4"),
    ("Each of the 6 friends gets 4 sweets.", "4"),
    ("The cost of 3 pens is $4.50.", "4.5"),
    ("If he buys 3 pens, he will pay $6.", "6"),
    ("So 8 children are left out of 20.", "8"),
    ("She paid $5 and then $10, so the total is $15.", "15"),
    ("She has 2 + 3 = 5 red and 5 x 2 = 10 in all.", "10"),
    ("He has 9 - 4 = <<9-4=5>>5 left.", "5"),
    ("36 / 4 = 9.\nSo 4 shelves hold 9 books each.", "9"),
    ("The 5-kilogram bag lasts 20 days.", "20"),
    ("On the 3rd day he ran 7 miles.", "7"),
    ("So the temperature is -4 degrees.", "-4"),
    ("So the town has 2.5 million people.", "2500000"),
    ("The bag weighs 4200g.", "4200"),
    ("So she used 2 1/2 cups.", "2.5"),
    ("So, there are three more boys than girls in the 2 classes.", "3"),
    ("6 + 6 = 12.\nSo the two boys are happy.", "12"),
    ("So he has 12 left. Note that 3 were stale. Shall I try 1 more?", "12"),
    ("1. Add 4 and 5 to get a total of 9.\n2. That is all.", "9"),
    ("Hence the roots are 1, 2 and 3.", "1, 2, 3"),
    ("So the vertex is (1, 2).", "(1, 2)"),
    ("The result is x^2 + 1.", "x^2+1"),
    (r"The area is \(9\pi\) for this value of \(r\).", r"9\pi"),
    ("We find\n\\[\nx = \\frac{3}{4}\n\\]", "3/4"),
    ("x^2 + 1", "1+x^2"),
]


@pytest.mark.parametrize(("response", "gold"), COMPLETE_RESPONSES)
def test_final_answer_is_extracted(grader, response, gold):
    verdict, canonical = grader.grade(gold, response, answer_format=AnswerFormat("math")), grader.canonical(response)
    assert verdict.status == "right", verdict
    assert (canonical.answer, canonical.form) == (verdict.answer, grader.canonical(gold, bare=True).form)
    assert grader.grade(gold, response).correct


def test_extraction_is_independent_of_gold(grader):
    response = "So, there are 3 more boys than girls in the 2 classes."
    assert grader.grade("2", response) == Verdict("3", "wrong")


@pytest.mark.parametrize("response", ["", " \n", "I cannot tell.", r"\boxed{}", "The answer is", "..."])
def test_response_without_answer_abstains(grader, response):
    assert grader.grade("1", response) == Verdict(None, "no_answer")
    assert grader.canonical(response) == CanonicalAnswer(None, None)


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        (r"So \boxed{12}. To check, we add 3", "12"),
        ("The answer is 12. To check, we add 3", "12"),
        ("The answer is 12.", "12"),
        ("#### 12\n", "12"),
        ("The answer is 12", None),
        ("#### 12", None),
        (r"So \boxed{12", None),
        (r"The answer is \boxed{\frac{1}{2}", None),
        ("The answer is\n\\[\nx = 1\n", None),
        ("So he has 12 apples.", None),
    ],
)
def test_truncated_response_requires_complete_statement(grader, response, answer):
    assert grader.grade("12", response, truncated=True).answer == answer
    assert grader.canonical(response, truncated=True).answer == answer


def test_bare_response_is_the_answer_unless_marked_or_truncated(grader):
    assert grader.grade("5", "5 apples and 2 pears", bare=True).answer == "5 apples and 2 pears"
    assert grader.grade("5", r"\boxed{5}", bare=True) == Verdict("5", "right")
    assert grader.grade("5", "5", bare=True, truncated=True).status == "no_answer"


@pytest.mark.parametrize(
    ("response", "answer"),
    [("The answer is not 5.", None), ("It can't be 5.", None), ("Therefore, there are not 5 but 6 apples.", "6")],
)
def test_negated_number_is_not_extracted(grader, response, answer):
    assert grader.canonical(response).form == answer
