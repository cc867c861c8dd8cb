"""Load a reward model's head strictly onto a stock base model, and test it on a known mistake before use."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from crucible.core import CrucibleError, Generation, Job, RewardRequest, Segment, StepScores, Trace
from crucible.engines.prompts import PromptRenderer
from crucible.engines.scores import RewardHead
from crucible.settings import Model
from crucible.verifiers.families import FAMILIES, Family

_QUESTION = "A baker has 12 rolls and bakes 7 more. She sells 4. How many rolls are left?"
_FIRST_STEP = "After baking she has 12 + 7 = 19 rolls."
CORRECT_SOLUTION = _QUESTION, (_FIRST_STEP, "She sells 4, so 19 - 4 = 15 rolls are left. The answer is 15.")
INCORRECT_SOLUTION = _QUESTION, (_FIRST_STEP, "She sells 4, so 19 + 4 = 61 rolls are left. The answer is 61.")
PROBE_SOLUTIONS = (
    CORRECT_SOLUTION,
    INCORRECT_SOLUTION,
    ("Solve 3x + 5 = 26.", ("Subtract 5 to get 3x = 21.", "Divide by 3 to get x = 8.", "The answer is 8.")),
    ("What is a fifth of 30% of 200?", ("30% of 200 is 60.", "A fifth of that is about 12.", "The answer is 12.")),
)
MIN_SCORE_MARGIN = 0.01
"""An incorrectly loaded model gives the correct and the incorrect step nearly the same score, in either order."""


def build_reward_model_class(config: Any, family: Family) -> Any:
    """Build a class with the checkpoint's parameters, so that transformers reports any that are missing."""
    if not family.head:
        return transformers.AutoModelForCausalLM
    base_class: Any = transformers.MODEL_MAPPING[type(config)]

    class RewardModel(base_class.__base__):
        _keys_to_ignore_on_load_unexpected = ["lm_head"]

        def __init__(self, config: Any) -> None:
            super().__init__(config)
            self.add_module(self.base_model_prefix, base_class(config))
            for name, out_features in family.head.items():
                parent_name, _, child_name = name.rpartition(".")
                if parent_name and not hasattr(self, parent_name):
                    self.add_module(parent_name, torch.nn.Module())
                hidden_size = config.hidden_size
                self.get_submodule(parent_name).add_module(
                    child_name, torch.nn.Linear(hidden_size, out_features or hidden_size)
                )
            self.post_init()

    return RewardModel


def load_reward_head(network: Any, renderer: PromptRenderer, model: Model) -> RewardHead | None:
    """Return the head of a reward model as a NumPy function, or None if `model` has no `family`."""
    if not model.family:
        return None
    family = FAMILIES[model.family]
    for token, expected_id in family.token_ids.items():
        token_ids = renderer.encode(token)
        if len(token_ids) != 1 or expected_id not in (None, token_ids[0]):
            expected = "one token" if expected_id is None else f"the token {expected_id}"
            raise CrucibleError(
                f"family={model.family} expects {token!r} to be {expected}; got {list(token_ids)} from {model.name}."
            )
    if family.label_tokens:
        rows = network.lm_head.weight[[renderer.encode(label)[0] for label in family.label_tokens]]
        layers = [(rows.float().numpy(), np.zeros(2, np.float32))]
    else:
        modules = map(network.get_submodule, family.head)
        layers = [(module.weight.float().numpy(), module.bias.float().numpy()) for module in modules]

    def compute_log_odds(hidden_states: np.ndarray) -> np.ndarray:
        for index, (weight, bias) in enumerate(layers):
            hidden_states = (np.maximum(hidden_states, 0) if index else hidden_states) @ weight.T + bias
        return hidden_states[:, 0] if hidden_states.shape[1] == 1 else hidden_states[:, 1] - hidden_states[:, 0]

    return compute_log_odds


def score_solution(engine: Any, question: str, steps: Sequence[str]) -> tuple[float, ...]:
    """Return the score of each of `steps`, which no policy generated."""
    trace = Trace(parts=tuple(Generation(step, "end", 0.0, (), Segment("", 0)) for step in steps))
    ((_, reply),) = engine.serve(deque([Job(RewardRequest("", "", "", "", "", (), "\0"), None, question, trace)]))
    if not isinstance(reply, StepScores) or reply.scores is None:
        raise CrucibleError(f"The solution to {question[:60]!r} is too long for the reward model.")
    return reply.scores


def validate_reward_head(engine: Any, model: Model) -> None:
    """Raise unless the model scores a correct step at least `MIN_SCORE_MARGIN` above an incorrect one."""
    correct_score, incorrect_score = (
        score_solution(engine, *solution)[-1] for solution in (CORRECT_SOLUTION, INCORRECT_SOLUTION)
    )
    if correct_score - incorrect_score < MIN_SCORE_MARGIN:
        raise CrucibleError(
            f"{model.name} scores a correct step {correct_score} and an incorrect step {incorrect_score}; "
            f"expected a margin of at least {MIN_SCORE_MARGIN}. "
            f"Check that its family is {model.family}{' and its marker is as trained' if model.marker else ''}."
        )
