"""Request keys. If a pinned key changes, every recorded call of that kind becomes unreachable."""

from dataclasses import dataclass, replace

import pytest
from scripted import ScriptedEngines, build_toy_plan, record_plan, replay_plan

from crucible.cassettes.cassette import CassetteMissError
from crucible.core import REQUEST_TYPES, CrucibleError, GenerateRequest, Template

RECORDED_REQUEST = GenerateRequest(
    model="HuggingFaceTB/SmolLM2-360M-Instruct",
    revision="a10cc1512eabd3dde888204e902eca88bddb4951",
    precision="int8-hadamard64",
    template=Template("{question}").digest,
    problem="e401ba686de3e8bb",
    trace=(),
    run_seed=0,
    index=5,
    temperature=0.6,
    max_tokens=320,
)
MODEL_FIELDS = {"model": "m", "revision": "r", "precision": "p", "template": "t", "problem": "q"}
SAMPLING_FIELDS = MODEL_FIELDS | {"run_seed": 1, "index": 2, "temperature": 0.6, "max_tokens": 320}
CHAT_FIELDS = SAMPLING_FIELDS | {"options": ("Yes", "No"), "text_tokens": 8, "schema": "{}", "reference": "g"}
PINNED_KEYS = {
    "generate": ("bf644e6438b54b6ba08df82b", SAMPLING_FIELDS | {"top_p": 0.9, "stop": "\n", "closed_turn": True}),
    "speak": ("473432034e03c880ccf4422d", CHAT_FIELDS),
    "judge": ("8dfea1347955f3803f767114", MODEL_FIELDS | {"yes": "Yes", "no": "No", "separator": "\n", "steps": 1}),
    "reward": ("870687ec42ea6bfdaa8e3131", MODEL_FIELDS | {"separator": "\n"}),
    "arithmetic": ("2cefd83fe1fc1d558ac5b5f3", {"separator": "\n", "version": "1"}),
    "visible_test": ("cfbd48c6fe8a07a22622374a", {"problem": "q", "version": "1"}),
    "look": ("885d9ef74f2a4c8a3fe86734", {"game": "g"}),
    "check": ("e9de99871af52b58f563f057", {"game": "g", "finished": False, "version": "1"}),
    "redact": ("68657abbbfb9b8e0ee905f20", {"problem": "q", "reference": "g", "version": "1"}),
    "canonicalise": ("b272ffc7a53cb830e8515e0f", {}),
    "grade": ("7c1649127b31624041fbb633", {"problem": "q", "reference": "g"}),
}


def build_pinned_request(kind):
    return REQUEST_TYPES[kind](trace=("a", "b"), **PINNED_KEYS[kind][1])


def test_key_and_seed_of_a_recorded_request_are_pinned():
    assert RECORDED_REQUEST.key == "ad0b19bfb97a07c133144eb2"
    assert RECORDED_REQUEST.seed == 598305398


@pytest.mark.parametrize("kind", REQUEST_TYPES)
def test_key_of_each_request_kind_is_pinned(kind):
    assert build_pinned_request(kind).key == PINNED_KEYS[kind][0]


@pytest.mark.parametrize(("kind", "expected_seed"), [("generate", 1201566765), ("speak", 2110104420)])
def test_sampling_seed_is_pinned(kind, expected_seed):
    assert build_pinned_request(kind).seed == expected_seed


def test_new_optional_field_changes_the_key_only_when_set():
    @dataclass(frozen=True)
    class ExtendedRequest(GenerateRequest):
        top_k: int | None = None

    extended = ExtendedRequest(**RECORDED_REQUEST.get_fields(), trace=())
    assert extended.key == RECORDED_REQUEST.key != replace(extended, top_k=0).key


def test_sample_seeds_are_distinct_and_independent_of_scheduling_order(tmp_path):
    def collect_seeds(order):
        plan = build_toy_plan(
            tmp_path / str(order),
            studies__toy__arms=[{"strategy": "majority", "n": 8}],
            studies__toy__seeds=[0, 1, 2][::order],
            studies__toy__problems__count=2,
        )
        requests = record_plan(plan, ScriptedEngines(order)).served_requests
        return {(request.problem, request.run_seed, request.index): request.seed for request in requests}

    seeds = collect_seeds(1)
    assert len(set(seeds.values())) == 48
    assert seeds == collect_seeds(-1)


@pytest.mark.parametrize(
    ("setting", "value", "field"),
    [
        ("studies__toy__policy__temperature", 0.8, "temperature"),
        ("studies__toy__policy__top_p", 0.9, "top_p"),
        ("studies__toy__policy__max_tokens", 51, "max_tokens"),
        ("studies__toy__policy__user", "Q: {question}", "template"),
        ("studies__toy__policy__system", "", "template"),
        ("studies__toy__policy__opening", "So", "template"),
        ("studies__toy__verifiers__judge__yes", "Right", "yes"),
        ("models__small__revision", "c" * 40, "revision"),
        ("models__large__precision", "int8-hadamard64", "precision"),
    ],
)
def test_changed_setting_raises_a_miss_that_names_the_field(tmp_path, setting, value, field):
    record_plan(build_toy_plan(tmp_path))
    with pytest.raises(CassetteMissError, match=rf"nearest is \w+, which differs in {field} \([^)]*\)\. Restore"):
        replay_plan(build_toy_plan(tmp_path, **{setting: value}))


def test_key_includes_run_seed_and_stop():
    variants = [RECORDED_REQUEST, replace(RECORDED_REQUEST, run_seed=1), replace(RECORDED_REQUEST, stop="\n")]
    assert len({request.key for request in variants}) == 3


def test_changed_shuffle_seed_is_rejected_by_replay(tmp_path):
    record_plan(build_toy_plan(tmp_path))
    with pytest.raises(CrucibleError, match="shuffle_seed"):
        replay_plan(build_toy_plan(tmp_path, studies__toy__problems__shuffle_seed=1))
