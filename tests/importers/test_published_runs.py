"""Import the published runs in the directory that CRUCIBLE_PUBLISHED names."""

import os
from pathlib import Path

import pytest

from crucible import api

PUBLISHED_DIRECTORY = Path(os.environ.get("CRUCIBLE_PUBLISHED", "")).resolve()
pytestmark = pytest.mark.skipif("CRUCIBLE_PUBLISHED" not in os.environ, reason="CRUCIBLE_PUBLISHED is not set")


def get_accuracies(curve, strategy):
    return curve.points[curve.points["strategy"] == strategy]["accuracy"].tolist()


def test_three_seed_files_form_one_run_with_the_known_accuracies():
    curve = api.curve(*sorted(PUBLISHED_DIRECTORY.glob("qwen*/*seed*")))
    assert get_accuracies(curve, "best_of_n") == pytest.approx([0.3823, 0.4619, 0.5175, 0.55], abs=5e-5)
    assert get_accuracies(curve, "oracle") == pytest.approx([0.3823, 0.5110, 0.6155, 0.7], abs=5e-5)
    assert (curve.disputes["problem"] == "math500-27").sum() == 4


@pytest.mark.parametrize(
    ("pattern", "strategy", "expected"),
    [
        ("*7b-pass1*", "majority", 0.675),
        ("*aime2025_gpt*", "majority", 27 / 30),
        ("*aime2025_NVIDIA*", "majority", 22 / 30),
        ("beam_*", "beam", 0.59),
    ],
)
def test_file_gives_its_known_accuracy(pattern, strategy, expected):
    assert get_accuracies(api.curve(*PUBLISHED_DIRECTORY.glob(f"*/{pattern}")), strategy)[-1] == pytest.approx(expected)


def test_only_the_misfiled_run_is_rejected():
    directories = ("best-of-infinity", "qwen1.5b-skywork", "search-and-learn")
    for path in (path for name in directories for path in (PUBLISHED_DIRECTORY / name).iterdir()):
        if path.name == "bon_llama8b_n4_q100.jsonl":
            with pytest.raises(api.CrucibleError, match="wrong problems"):
                api.curve(path)
        else:
            assert len(api.curve(path).points)
