"""Every route and status of every arm, and what each role may see."""

import gzip
import random
from itertools import product

import pytest
from conversations import (
    PROBLEM,
    REFERENCE,
    RIGHT,
    WRONG,
    ScriptedChatModel,
    build_harness_plan,
    classify_turn,
    record_and_replay,
)
from scripted import ScriptedEngines, build_toy_plan, record_plan

from crucible.cassettes.cassette import Cassette
from crucible.core import ChatRequest, ChatTurn, Choice, CrucibleError
from crucible.strategies import select_strategies
from crucible.strategies.harnesses import HARNESSES
from crucible.strategies.harnesses.conversation import Conversation
from crucible.strategies.harnesses.redaction import remove_copied_spans
from crucible.strategies.harnesses.trajectory import get_trajectory
from crucible.studies.study import ReplayedStudy

VALUE_ARMS = [arm for arm in HARNESSES if "value_tool" in arm]
REVIEWED_ARMS = [arm for arm in HARNESSES if arm not in (*VALUE_ARMS, "direct")]
CONDITIONED_ARMS = [arm for arm in HARNESSES if arm.startswith("attempt_")]
REFERENCE_ARMS = [arm for arm in HARNESSES if "reference" in arm or (arm.endswith("gold") and "no_gold" not in arm)]
REVIEWER_TURNS, SOLVER_TURNS = (
    ("ruling", "critique", "chance", "rationale"),
    ("answer", "wish", "question", "finding", "plan"),
)
each_arm = pytest.mark.parametrize("arm", HARNESSES)


def build_longest_script(**replies):
    """Every candidate is rejected, and every tool is called."""
    numbered = [f"Try {index}. {WRONG}" for index in "ABCD"]
    return ScriptedChatModel(**{"ruling": ["No", "Almost", "No"], "wish": ["Yes"] * 3, "answer": numbered} | replies)


def get_status_and_reviews(result):
    return get_trajectory(result.choice).status, get_trajectory(result.choice).review_codes


def test_there_are_33_arms_and_those_that_read_the_reference_are_privileged():
    assert (len(HARNESSES), len(CONDITIONED_ARMS), len(REFERENCE_ARMS)) == (33, 24, 14)
    assert set(select_strategies(is_privileged=True, is_harness=True)) == {*CONDITIONED_ARMS, *REFERENCE_ARMS}


def test_direct_is_one_call_with_the_study_prompt(tmp_path):
    result = record_and_replay(tmp_path, "direct", script := ScriptedChatModel())
    assert (get_status_and_reviews(result), result.accuracy, script.get_prompts("answer")) == (
        ("C", ""),
        1,
        [PROBLEM.question],
    )
    assert (result.compute.total.calls, result.compute.total.completion_tokens) == (1, 10)


@pytest.mark.parametrize("arm", REVIEWED_ARMS)
def test_the_verdict_alone_routes(tmp_path, arm):
    words = {"c": "Yes", "m": "Almost", "x": "No"}
    routes = ["c", "mc", "xc", *map("".join, product("mx", "mx", "cmx"))]
    for route in routes:
        answers = [f"Try {letter}. {WRONG}" for letter in "ABC"][: len(route) - 1] + [RIGHT]
        # A probability that says the opposite changes nothing.
        probabilities = ["0" if verdict == "c" else "9" for verdict in route]
        script = ScriptedChatModel(
            ruling=map(words.get, route), answer=answers, chance=probabilities, critique=["first", "second"]
        )
        result = record_and_replay(tmp_path / route, arm, script)
        assert get_status_and_reviews(result) == ("A" if route[-1] == "c" else "L", route) and result.accuracy == 1
        writers = [turn.role for turn, trace in result.dialogue if trace in result.choice.evidence]
        repairs = [verdict == "m" or arm == "cch_plan_work_review" for verdict in route[:-1]]
        assert writers == ["solver", *("reviser" if repair else "solver" for repair in repairs)]
        for prompt, before, critique in zip(
            script.get_prompts("answer")[1:], answers, ["first", "second"], strict=False
        ):
            assert before in prompt and f"Critique: {critique}" in prompt and prompt.count("Try") == 1
            assert ("95%" in prompt and "It seems so." in prompt) == ("rationale" in arm)
        for prompt, answer in zip(script.get_prompts("ruling"), answers, strict=True):
            assert [item for item in answers if item in prompt] == [answer] and "Critique" not in prompt


@pytest.mark.parametrize("arm", VALUE_ARMS)
@pytest.mark.parametrize("queries", range(4))
def test_the_value_tool_answers_up_to_three_times_on_the_real_partial_trace(tmp_path, arm, queries):
    answers = [f"Try {letter}. {WRONG}" for letter in "ABC"][:queries] + [RIGHT]
    result = record_and_replay(
        tmp_path, arm, script := ScriptedChatModel(wish=["Yes"] * queries, answer=answers, chance="258")
    )
    assert get_status_and_reviews(result) == ("C", f"q{queries}" * bool(queries)) and result.accuracy == 1
    assert [review.probability for review in get_trajectory(result.choice).reviews] == [0.25, 0.55, 0.85][:queries]
    assert script.kinds.count("wish") == min(queries + 1, 3)
    for index, prompt in enumerate(script.get_prompts("chance"), 1):
        assert [answer for answer in answers if answer in prompt] == answers[:index] and "25%" not in prompt
    last = script.get_prompts("answer")[-1]
    assert all(answer in last for answer in answers[:-1]) and ("25%" in last) == bool(queries)
    assert ("It seems so." in last) == (bool(queries) and "rationale" in arm)
    assert ("cannot call" in last) == (queries == 3)


@pytest.mark.parametrize("arm", VALUE_ARMS)
def test_the_tool_is_withdrawn_when_a_query_and_an_answer_no_longer_fit(tmp_path, arm):
    script = build_longest_script(answer=[{"text": WRONG, "tokens": 290}, RIGHT])
    policy = {"model": "small", "user": "{question}", "temperature": 0.7, "max_tokens": 400}
    result = record_and_replay(tmp_path, arm, script, cap=400, policy=policy)
    assert get_status_and_reviews(result) == ("C", "q1") and script.kinds.count("wish") == 1 and result.accuracy == 1
    assert "cannot call" in script.get_prompts("answer")[-1]


def test_research_is_three_fresh_calls_a_trajectory_one_level_deep(tmp_path):
    script = build_longest_script(
        wish=["Yes", "No", "Yes", "Yes"], question=["Q one?", "Q two?", "Q three?"], finding=["F1", "F2", "F3"]
    )
    result = record_and_replay(tmp_path, "gvr_subagents", script)
    research = "wish question finding"
    assert (
        script.kinds
        == f"{research} wish answer ruling critique {research} {research} answer ruling critique answer ruling"
    )
    assert [[f in prompt for f in ("F1", "F2", "F3")].count(True) for prompt in script.get_prompts("answer")] == [
        1,
        3,
        3,
    ]
    assert all(
        prompt.count("Q ") == 1 and "Try" not in prompt and "assistant" not in prompt
        for prompt in script.get_prompts("finding")
    )
    assert (
        not any("F1" in prompt for prompt in script.get_prompts(*REVIEWER_TURNS)) and result.compute.policy.calls == 13
    )


def test_the_plan_reaches_the_writers_and_not_the_reviewer(tmp_path):
    record_and_replay(tmp_path, "cch_plan_work_review", script := build_longest_script())
    assert script.kinds == "plan answer ruling critique answer ruling critique answer ruling"
    assert all("Add them." in prompt for prompt in script.get_prompts("answer"))
    assert not any("Add them." in prompt for prompt in script.get_prompts(*REVIEWER_TURNS))


@each_arm
def test_any_turn_can_end_a_run_as_malformed_out_of_budget_or_out_of_context(tmp_path, arm):
    record_and_replay(tmp_path / "whole", arm, complete_script := build_longest_script())
    bad_replies = {
        "P": {"text": " "},
        "B": {"text": "", "finish_reason": "cap"},
        "X": {"text": "", "finish_reason": "full", "tokens": 0},
    }
    for (status, bad_reply), kind in product(bad_replies.items(), set(complete_script.kinds.split())):
        if kind != "attempt" or status == "X":
            result = record_and_replay(tmp_path / status / kind, arm, build_longest_script(**{kind: [bad_reply]}))
            assert (get_status_and_reviews(result)[0], result.accuracy, result.choice.chosen) == (status, 0, ()), kind


@pytest.mark.parametrize(("arm", "kind"), [("gvr", "ruling"), ("value_tool", "wish"), ("value_tool", "chance")])
def test_a_reply_that_is_nearly_an_option_is_a_protocol_error(tmp_path, arm, kind):
    result = record_and_replay(tmp_path, arm, build_longest_script(answer=[RIGHT], **{kind: ["Yes, 9."]}))
    assert (get_status_and_reviews(result), result.accuracy) == (("P", ""), 0)


@each_arm
def test_a_failed_call_is_status_f_until_a_resume_records_it(tmp_path, arm):
    def raise_engine_error(job):
        raise CrucibleError("The server is gone.")

    plan = build_harness_plan(tmp_path, arm)
    with pytest.raises(CrucibleError, match="server is gone"):
        record_plan(plan, ScriptedEngines(reply=ScriptedChatModel(answer=[raise_engine_error])), [PROBLEM])
    study = ReplayedStudy.open(plan)
    assert list(study.cells["status"]) == ["F"] and list(study.runs["accuracy"]) == [0] and not study.is_complete
    record_plan(plan, ScriptedEngines(reply=(script := ScriptedChatModel())), [PROBLEM])
    study = ReplayedStudy.open(plan)
    assert study.is_complete and list(study.runs["accuracy"]) == [1] and "attempt" not in script.kinds
    assert b"failed" not in (plan.directory / "manifest.json").read_bytes()


@each_arm
def test_only_a_verifier_in_a_reference_arm_sees_the_reference(tmp_path, arm):
    record_and_replay(tmp_path, arm, script := build_longest_script())
    for kind, job in script.jobs:
        is_expected = arm in REFERENCE_ARMS and kind in REVIEWER_TURNS
        assert (REFERENCE in repr(job), job.request.reference is not None) == (is_expected, is_expected), kind
    stored = b"".join(gzip.decompress(path.read_bytes()) for path in tmp_path.glob("toy/*.gz"))
    assert b"red hens" not in stored and PROBLEM.question.encode() not in stored


def test_a_strategy_that_is_not_privileged_cannot_ask_for_the_reference(tmp_path):
    async def read_reference(tools, n):
        return await HARNESSES["gvr_reference"](tools, 1000)

    plan = build_toy_plan(
        tmp_path, {"read_reference": read_reference}, studies__toy__arms=[{"strategy": "read_reference", "n": 1}]
    )
    with pytest.raises(CrucibleError, match="not privileged"):
        record_plan(plan, ScriptedEngines(reply=ScriptedChatModel()), [PROBLEM])


@pytest.mark.parametrize("arm", [arm for arm in REFERENCE_ARMS if "value_tool_legacy" not in arm])
def test_copied_reference_spans_never_reach_the_solver(tmp_path, arm):
    copied = "Not so; COUNT the six red hens and then add the one bird. Try anew."
    record_and_replay(tmp_path, arm, script := build_longest_script(critique=[copied] * 3, rationale=[copied] * 3))
    assert "Not so; Try anew." in script.get_prompts("answer")[1]
    assert not any("hens" in prompt for prompt in script.get_prompts(*SOLVER_TURNS))


@pytest.mark.parametrize(
    ("feedback", "candidate", "kept"),
    [
        ("Hm. Count the six red hens and then stop.", "", None),
        ("Hm. Count the six red hens and then add up.", "", "Hm. "),
        ("Hm. Count the six red hens and then add up.", "I count the six red hens, and then add.", None),
        ("Hm. Count the six red hens, and then add up. Bye", "", "Hm. Bye"),
        ("Count the six red, then add the one grey goose to get, hens and then add. Bye", "", "Bye"),
        ("", "", None),
    ],
)
def test_a_clause_is_removed_if_it_shares_eight_words_with_the_reference_alone(feedback, candidate, kept):
    assert remove_copied_spans(feedback, REFERENCE, candidate) == (feedback if kept is None else kept)


def test_feedback_is_truncated_to_its_limits(tmp_path):
    record_and_replay(
        tmp_path, "gvr_rationale_score", script := build_longest_script(critique=["#" * 700], rationale=["@" * 1300])
    )
    assert [script.get_prompts("answer")[1].count(mark) for mark in "#@"] == [600, 1200]


@pytest.mark.parametrize("arm", CONDITIONED_ARMS)
def test_earlier_attempts_come_from_other_seeds_are_marked_and_charged_and_reach_only_the_verifier(tmp_path, arm):
    def build_attempt(job):
        seed = job.request.run_seed
        return {"text": f"Old{seed}. {RIGHT if seed % 3 else WRONG}", "reasoning": "Musing"}

    script = build_longest_script(attempt=[build_attempt] * 8, summary=[lambda job: f"Gist{job.request.run_seed}."] * 8)
    result = record_and_replay(tmp_path, arm, script)
    seeds = sorted(job.request.run_seed for kind, job in script.jobs if kind == "attempt")
    assert len(set(seeds)) == 8 and 0 not in seeds and set(script.get_prompts("attempt")) == {PROBLEM.question}
    assert get_trajectory(result.choice).attempt_verdicts == tuple(bool(seed % 3) for seed in seeds)
    shown, hidden = ("Old", "Gist") if "_solutions_" in arm else ("Gist", "Old")
    for prompt in script.get_prompts(*REVIEWER_TURNS):
        assert all(f"{'right' if seed % 3 else 'wrong'}:\n{shown}{seed}." in prompt for seed in seeds)
        assert hidden not in prompt and "Musing" not in prompt
    assert not any(word in prompt for prompt in script.get_prompts(*SOLVER_TURNS) for word in ("Old", "Gist"))
    assert [("Musing" in prompt) for prompt in script.get_prompts("summary")] == ["thinking" in arm] * (
        8 * (shown == "Gist")
    )
    assert result.compute.total.calls == len(script.jobs)


def test_attempt_seeds_may_not_be_the_evaluations(tmp_path):
    with pytest.raises(ValueError, match="its own evidence"):
        build_harness_plan(tmp_path, CONDITIONED_ARMS[0], attempt_seeds=[0, 1])


@each_arm
def test_reasoning_reaches_no_other_role_but_the_value_tools_verifier(tmp_path, arm):
    inner = build_longest_script()

    def add_reasoning(job):
        reply = inner(job)
        return type(reply)(**vars(reply) | {"reasoning": f"<{classify_turn(job)[0]} thought>"})

    record_and_replay(tmp_path, arm, add_reasoning)
    own = [set(REVIEWER_TURNS), {"wish", "question"}, *[{"answer", "wish"}] * (arm in VALUE_ARMS)]
    allowed = {(reader, author) for group in own for reader in group for author in group}
    allowed |= {(reader, "answer") for reader in REVIEWER_TURNS if arm in VALUE_ARMS}
    allowed |= {("summary", "attempt")} if "thinking" in arm else set()
    kinds = set(inner.kinds.split())
    observed = {
        (a, b) for a in kinds for b in kinds if any(f"<{b} thought>" in prompt for prompt in inner.get_prompts(a))
    }
    assert observed <= allowed and (("chance", "answer") in observed) == (arm in VALUE_ARMS)


@each_arm
def test_the_shared_token_budget_holds_whatever_the_roles_would_write(tmp_path, arm):
    policy = {"model": "small", "user": "{question}", "temperature": 0.7, "max_tokens": 300}

    def build_long_reply(job):
        rng = random.Random(job.request.key)
        text = rng.choice(job.request.options[-2:] + ("Yes",) * 3 * (len(job.request.options) == 2) or [WRONG])
        max_tokens = job.request.max_tokens
        return {
            "text": text,
            "tokens": rng.choice([1, max_tokens] if job.request.options else [max_tokens // 2 + 1, max_tokens, 999]),
        }

    script = ScriptedChatModel(**dict.fromkeys([*REVIEWER_TURNS, *SOLVER_TURNS], [build_long_reply] * 999))
    budgets = [1, 2, 7, 16, 40, 100, 333, 1000, 3000]
    plan = build_harness_plan(
        tmp_path, *({"strategy": arm, "n": cap} for cap in budgets), seeds=[0, 1, 2], policy=policy
    )
    record_plan(plan, ScriptedEngines(reply=script), [PROBLEM])
    results = ReplayedStudy.open(plan).outcomes
    for result in results:
        evidence = sum(trace.tokens for turn, trace in result.dialogue if turn.role in ("attempt", "summariser"))
        assert result.compute.total.completion_tokens - evidence <= result.arm.n
        if result.arm.n >= 40 and arm in REVIEWED_ARMS:
            assert get_status_and_reviews(result)[0] != "B" or len(get_status_and_reviews(result)[1]) == 3, (
                "A call reserved no tokens for the later ones."
            )
    assert "B" in {get_status_and_reviews(result)[0] for result in results}
    assert ("finding" in script.kinds) == (arm == "gvr_subagents")


def test_arms_share_equal_calls_and_each_pays_for_them(tmp_path):
    plan = build_harness_plan(tmp_path, "direct", "gvr", "gvr_rationale_score")
    record_plan(plan, ScriptedEngines(reply=(script := ScriptedChatModel())), [PROBLEM])
    assert script.kinds == "answer ruling chance"
    assert [result.compute.total.calls for result in ReplayedStudy.open(plan).outcomes] == [1, 2, 3]


def test_turns_have_their_own_random_streams_and_a_repeated_one_is_a_new_sample(tmp_path):
    async def repeat_turn(tools, n):
        turn = ChatTurn("solver", Conversation.from_template(tools.policy_config.template).messages, 9)
        return Choice((), (*await tools.chat([turn, turn]), *await tools.chat([turn])))

    arms = [{"strategy": "twice", "n": 1}, {"strategy": "gvr", "n": 9999}]
    plan = build_toy_plan(tmp_path, {"twice": repeat_turn}, studies__toy__arms=arms, studies__toy__seeds=[0])
    record_plan(plan, ScriptedEngines(reply=build_longest_script(answer=[])), [PROBLEM])
    turns = [
        record.request
        for record in Cassette(plan.directory).records.values()
        if isinstance(record.request, ChatRequest)
    ]
    assert sorted(turn.index for turn in turns if turn.max_tokens == 9) == [0, 1, 2]
    assert len({turn.seed for turn in turns if turn.max_tokens != 9}) == len(turns) - 3 > 5


def test_a_conversation_continues_before_later_problems_begin(tmp_path):
    class FifoEngines(ScriptedEngines):
        def serve(self, queue):
            while queue:
                yield (job := queue.popleft()), self._reply(job)

    plan = build_harness_plan(tmp_path, "gvr", problems={"benchmark": "toy", "count": 3})
    record_plan(plan, FifoEngines(reply=(script := ScriptedChatModel())))
    assert script.kinds == " ".join(["answer ruling"] * 3)
