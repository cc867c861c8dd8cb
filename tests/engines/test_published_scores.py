"""Real reward models against their published scores. Each needs a download of 15 GB, and 32 GB of memory.

CRUCIBLE_REAL_PRMS=1 CRUCIBLE_PROCESSBENCH=gsm8k.json pytest tests/engines/test_published_scores.py
"""

import json
import os
import re
from pathlib import Path

import huggingface_hub
import pytest

from crucible.engines import open_engine
from crucible.engines.prompts import PromptRenderer
from crucible.engines.reward_heads import score_solution
from crucible.settings import Model

pytestmark = pytest.mark.skipif(not os.environ.get("CRUCIBLE_REAL_PRMS"), reason="set CRUCIBLE_REAL_PRMS to download")


def open_hub_engine(name, family):
    return open_engine(Model(name=name, revision=huggingface_hub.model_info(name).sha, family=family))


def test_math_shepherd_matches_the_scores_in_its_model_card():
    name = "peiyi9979/math-shepherd-mistral-7b-prm"
    card = Path(huggingface_hub.hf_hub_download(name, "README.md")).read_text(encoding="utf-8")
    example = dict(re.findall(r'^(\w+) = """(.*?)"""', card, re.MULTILINE | re.DOTALL))
    engine, question = open_hub_engine(name, "shepherd"), example["question"].replace("\\u2019", "\u2019")
    for output, last_score in (("output1", 0.9957), ("output2", 0.0240)):
        steps = example[output].removesuffix(" ки").split(" ки\\n")
        assert score_solution(engine, question, steps) == pytest.approx([0.9955, 0.9958, 0.9983, last_score], abs=0.005)


def test_qwen_matches_the_scores_in_the_vllm_example(monkeypatch):
    """vLLM's figures hold for its exact text: ProcessBench's first row, with the chat tokens spelt without bars."""
    row = json.loads(Path(os.environ["CRUCIBLE_PROCESSBENCH"]).read_bytes())[0]
    steps = [re.sub(r"\\([()])", r"\1", step) for step in row["steps"]]
    engine = open_hub_engine("Qwen/Qwen2.5-Math-PRM-7B", "qwen")

    def render_chat_without_bars(self, turns):
        return "".join(f"<im_start>{role}\n{text}{' ' * (role == 'system')}<im_end>\n" for role, text in turns)

    monkeypatch.setattr(PromptRenderer, "render_chat", render_chat_without_bars)
    assert score_solution(engine, row["problem"], steps) == pytest.approx([0.9995, 0.1813, 0.9746, 0.9995], rel=0.015)
