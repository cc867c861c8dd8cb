"""One run, saved in each file format that `crucible curve` reads."""

import json
from pathlib import Path

import pandas as pd
import pytest

from crucible import api
from crucible.importers import columns

LOG_DIRECTORY = Path(__file__).with_name("logs")
SAMPLES = pd.DataFrame(
    {
        "problem": ["007"] * 3 + ["7"] * 3,
        "answer": ["1/2", "0.5", "3", "NA", "8", "8"],
        "gold": ["1/2"] * 3 + ["8"] * 3,
        "score": [0.2, 0.3, 0.9, 0.1, 0.8, 0.1],
        "tokens": [10, 20, 30, 10, 10, 10],
    }
)
POOLS = SAMPLES.groupby(["problem", "gold"]).agg(list).reset_index()
WRITERS = {
    "s.csv": lambda frame, name: frame.to_csv(name),
    "s.tsv": lambda frame, name: frame.to_csv(name, sep="\t"),
    "s.xlsx": lambda frame, name: frame.to_excel(name, startrow=2, startcol=1),
    "s.parquet": lambda frame, name: frame.to_parquet(name),
    "columns.json": lambda frame, name: frame.to_json(name),
    "array.json": lambda frame, name: frame.to_json(name, orient="records", indent=1),
    "lines.json": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "s.jsonl": lambda frame, name: frame.to_json(name, orient="records", lines=True),
}


def get_accuracy(curve, strategy, n):
    return curve.points.set_index(["strategy", "n"]).loc[(strategy, n), "accuracy"]


@pytest.mark.parametrize("frame", [SAMPLES, POOLS], ids=["samples", "pools"])
@pytest.mark.parametrize("name", WRITERS)
def test_each_file_format_gives_the_same_curve_as_a_dataframe(tmp_path, name, frame):
    WRITERS[name](frame, tmp_path / name)
    expected = api.curve(SAMPLES)
    assert [get_accuracy(expected, strategy, 3) for strategy in ("majority", "best_of_n")] == [1, 0.5]
    pd.testing.assert_frame_equal(api.curve(tmp_path / name).points, expected.points)


@pytest.mark.parametrize(("combine_method", "expected_accuracy"), [(None, 1), ("last", 0), ("mean", 0), ("product", 1)])
def test_step_scores_are_combined_by_the_given_method(tmp_path, combine_method, expected_accuracy):
    pool = pd.DataFrame([{"problem": 1, "gold": 1, "answers": [1, 2], "scores": [[0.5, 0.5], [0.2, 0.9]]}])
    pool.explode(["answers", "scores"]).to_csv(tmp_path / "s.csv")
    for source in (pool, tmp_path / "s.csv"):
        assert get_accuracy(api.curve(source, combine=combine_method), "best_of_n", 2) == expected_accuracy


def test_interval_cell_is_a_single_answer():
    curve = api.curve(pd.DataFrame({"problem": [1, 1], "answer": ["[1, 2]", "[1, 3]"], "gold": "[1,2]"}))
    assert get_accuracy(curve, "majority", 1) == 0.5


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"tokens": 60}, "tokens must be a list"), ({"score": [[1], [1]]}, "score has 1 values; expected 3")],
)
def test_pool_row_requires_one_value_per_sample(overrides, message):
    with pytest.raises(api.CrucibleError, match=f"row 1: {message}"):
        api.curve(POOLS.assign(**overrides))


def test_sample_limit_counts_the_samples_in_pool_rows(monkeypatch):
    monkeypatch.setattr(columns, "MAX_SAMPLES", 5)
    with pytest.raises(api.CrucibleError, match="limit of 5 samples"):
        api.curve(POOLS)


def test_out_does_not_overwrite_a_source(crucible):
    SAMPLES.to_csv("curve.csv")
    assert crucible("curve", "curve.csv", "--out", ".").code == 2
    assert len(pd.read_csv("curve.csv")) == 6


@pytest.mark.parametrize(("name", "tokens"), [("lm_eval.jsonl", None), ("inspect.json", 16), ("inspect.eval", 16)])
def test_real_lm_eval_and_inspect_logs_are_read(name, tokens):
    curve = api.curve(LOG_DIRECTORY / name)
    (point,) = (row for row in curve.rows() if (row["strategy"], row["n"]) == ("majority", 4))
    assert (point["pool"], point["problems"], point["policy_tokens"]) == (4, 3, tokens)
    assert [get_accuracy(curve, *key) for key in (("majority", 4), ("oracle", 4))] == pytest.approx([2 / 3, 1])


def test_failed_inspect_sample_is_omitted(tmp_path):
    log = json.loads((LOG_DIRECTORY / "inspect.json").read_bytes())
    log["samples"][0] |= {"error": {"message": "time-out"}, "scores": None}
    (tmp_path / "log.json").write_text(json.dumps(log))
    curve = api.curve(tmp_path / "log.json")
    assert "1 samples ended in an error" in curve.remarks[0] and curve.points["n"].max() == 3
