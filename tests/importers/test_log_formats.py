"""One run in each log format. Its pass@1 is 5/9, its majority@3 is 2/3, and its pass@3 is 1."""

import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from crucible import api
from crucible.importers.columns import COLUMNS, PLURALS
from crucible.importers.log_formats import LOG_FORMATS
from crucible.importers.log_formats.base import ParsedLog

LOG_DIRECTORY = Path(__file__).with_name("logs")
POOLS = {"What is 2 + 9?": (11, [11, 4, 11]), "What is 8 - 8?": (0, [3, 0, 0]), "What is 5 * 5?": (25, [20, 20, 25])}
SAMPLES = [(question, gold, answers[index]) for index in range(3) for question, (gold, answers) in POOLS.items()]


def format_response(answer):
    return f"So the result is \\boxed{{{answer}}}."


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def get_point(curve, strategy, n):
    return curve.points.set_index(["strategy", "n"]).loc[(strategy, n)]


def assert_expected_curve(curve, tokens=None):
    accuracies = [get_point(curve, *key)["accuracy"] for key in (("majority", 1), ("majority", 3), ("oracle", 3))]
    assert accuracies == pytest.approx([5 / 9, 2 / 3, 1])
    assert tokens is None or get_point(curve, "majority", 1)["policy_tokens"] == pytest.approx(tokens)


def write_custom_log(path):
    rows = [{"case": question, "truth": gold, "attempts": answers} for question, (gold, answers) in POOLS.items()]
    return write_lines(path, rows)


def read_custom_log(records, options):
    return ParsedLog(
        (number, {"problem": row["case"], "gold": row["truth"], "answer": row["attempts"]}) for number, row in records
    )


@pytest.fixture
def custom_format(monkeypatch):
    log_format = SimpleNamespace(matches_row=lambda row: "attempts" in row, read_log=read_custom_log)
    monkeypatch.setitem(LOG_FORMATS, "custom", log_format)


def test_unknown_log_format_is_rejected_with_its_columns(tmp_path):
    with pytest.raises(api.CrucibleError, match="no column problem. The columns are: 'case', 'truth', 'attempts'"):
        api.curve(write_custom_log(tmp_path / "s.jsonl"))


def test_log_format_needs_only_its_table_entry(tmp_path, custom_format):
    assert_expected_curve(api.curve(write_custom_log(tmp_path / "s.jsonl")))


def test_malformed_log_error_names_the_format(tmp_path, custom_format):
    with pytest.raises(api.CrucibleError, match="matches the format of custom, but cannot be read: KeyError.'case'"):
        api.curve(write_lines(tmp_path / "s.jsonl", [{"attempts": [1]}]))


@pytest.mark.parametrize("name", LOG_FORMATS)
def test_no_log_format_matches_a_plain_sample_table(name):
    assert not LOG_FORMATS[name].matches_row(dict.fromkeys([*COLUMNS, *PLURALS], "1"))


def write_nemo_files(directory, **extra_columns):
    for index in range(3):
        rows = [
            {"problem": question, "expected_answer": gold, "generation": format_response(answer)}
            | {"num_generated_tokens": 30, "symbolic_correct": answer == gold, **extra_columns}
            for question, gold, answer in SAMPLES[3 * index : 3 * index + 3]
        ]
        write_lines(directory / f"output-rs{index}.jsonl", rows)


@pytest.mark.parametrize(
    "options", [{}, {"join": True}, {"columns": {"response": "generation", "gold": "expected_answer"}}]
)
def test_nemo_skills_files_form_one_pool(tmp_path, options):
    write_nemo_files(tmp_path)
    (tmp_path / "metrics.json").write_text('{"aime": {"pass@1": {"symbolic_correct": 55.6}}}')
    assert_expected_curve(api.curve(tmp_path, **options), tokens=30)
    assert_expected_curve(api.curve(*tmp_path.glob("*.jsonl"), **options))


def test_nemo_skills_judge_overrides_the_symbolic_labels(tmp_path):
    write_nemo_files(tmp_path, judgement="Reasoning: equal.\nJudgement: Yes")
    assert get_point(api.curve(tmp_path), "majority", 1)["accuracy"] == 1


@pytest.mark.parametrize(("pattern", "is_one_run"), [("seed_{}.csv", True), ("model-{}b.csv", False)])
def test_single_sample_tables_pool_by_name_or_when_joined(tmp_path, pattern, is_one_run):
    for index in range(3):
        table = pd.DataFrame(SAMPLES[3 * index : 3 * index + 3], columns=["problem", "gold", "answer"])
        table.to_csv(tmp_path / pattern.format(index))
    assert_expected_curve(api.curve(tmp_path, join=True))
    if is_one_run:
        assert_expected_curve(api.curve(tmp_path))
    else:
        with pytest.raises(api.CrucibleError, match="several runs"):
            api.curve(tmp_path)


@pytest.mark.parametrize("format_gold", [int, "Add them.\n#### {}".format, "It is $\\boxed{{{}}}$.".format])
def test_opencompass_rows_with_one_prompt_form_a_pool(tmp_path, format_gold):
    rows = [
        {"origin_prompt": [{"role": "HUMAN", "prompt": question}], "prediction": format_response(answer)}
        | {"res_length": 12}
        | ({"gold": format_gold(gold)} if format_gold(gold) else {})
        for question, gold, answer in SAMPLES
    ]
    (tmp_path / "math.json").write_text(json.dumps(dict(enumerate(rows))))
    assert_expected_curve(api.curve(tmp_path / "math.json"), tokens=12)


def test_json_object_may_be_keyed_by_problem(tmp_path):
    rows = {question: {"gold": gold, "answers": answers} for question, (gold, answers) in POOLS.items()}
    (tmp_path / "s.json").write_text(json.dumps(rows))
    assert_expected_curve(api.curve(tmp_path / "s.json", columns={"problem": "index"}))


@pytest.mark.parametrize("has_gold", [True, False])
def test_verl_dump_has_a_privileged_score(tmp_path, has_gold):
    rows = [
        {"input": question, "output": format_response(answer), "score": 1.0 if answer == gold else -1.0, "step": 40}
        | {"gts": str(gold) if has_gold else None}
        for question, gold, answer in SAMPLES
    ]
    curve = api.curve(write_lines(tmp_path / "40.jsonl", rows))
    assert_expected_curve(curve)
    assert get_point(curve, "best_of_n", 3)["privileged"]


def test_verl_generated_responses_form_a_pool(tmp_path):
    rows = [
        {"prompt": [{"role": "user", "content": question}], "reward_model": {"ground_truth": str(gold)}}
        | {"responses": list(map(format_response, answers))}
        for question, (gold, answers) in POOLS.items()
    ]
    pd.DataFrame(rows).to_parquet(tmp_path / "s.parquet")
    assert_expected_curve(api.curve(tmp_path / "s.parquet"))


def build_request(custom_id, body, **columns):
    return {"custom_id": custom_id, "response": {"status_code": 200, "body": body}, "error": None, **columns}


def build_chat_requests():
    usage = {"prompt_tokens": 10, "completion_tokens": 30, "total_tokens": 100}
    for question, (gold, answers) in POOLS.items():
        messages = [{"content": format_response(answer), "reasoning_content": "\\boxed{7}"} for answer in answers]
        choices = [{"message": message, "finish_reason": "stop"} for message in messages]
        yield build_request(question, {"choices": choices, "usage": usage}, gold=gold)


@pytest.mark.parametrize("path", [None, "response.body.choices[*].message.content", "response.body.choices.message"])
def test_batch_choices_are_a_pool_and_failed_requests_are_omitted(tmp_path, path):
    failures = [
        {"custom_id": "expired", "gold": 1, "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "invalid", "gold": 1, "response": {"status_code": 400, "body": {"error": {"message": "no"}}}},
    ]
    file = write_lines(tmp_path / "batch.jsonl", [*failures, *build_chat_requests()])
    curve = api.curve(file, columns={"response": path} if path else {})
    assert_expected_curve(curve, tokens=30)
    assert "2 requests failed" in curve.remarks[0]


def test_batch_path_selects_one_choice(tmp_path):
    file = write_lines(tmp_path / "batch.jsonl", build_chat_requests())
    curve = api.curve(file, columns={"response": "response.body.choices.0.message.content"})
    assert curve.points["n"].max() == 1 and get_point(curve, "majority", 1)["accuracy"] == pytest.approx(1 / 3)


def test_batch_of_responses_may_have_one_request_per_sample(tmp_path):
    requests = []
    for index, (question, gold, answer) in enumerate(SAMPLES):
        output = [
            {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "\\boxed{7}"}]},
            {"type": "message", "content": [{"type": "output_text", "text": f"The answer is {answer}."}]},
        ]
        body = {"output": output, "usage": {"output_tokens": 50}}
        requests.append(build_request(f"r{index}", body, meta={"question": question}, correct=answer == gold))
    curve = api.curve(write_lines(tmp_path / "batch.jsonl", requests), columns={"problem": "meta.question"})
    assert_expected_curve(curve, tokens=50)


def test_batch_without_golds_names_the_missing_column(tmp_path):
    requests = [{name: value for name, value in row.items() if name != "gold"} for row in build_chat_requests()]
    with pytest.raises(api.CrucibleError, match="no column gold or correct"):
        api.curve(write_lines(tmp_path / "batch.jsonl", requests))


def test_nested_paths_select_columns_of_a_plain_table(crucible):
    rows = [
        {
            "task": {"ID": question, "targets": [gold]},
            "outputs": [{"text": format_response(answer)} for answer in answers],
        }
        for question, (gold, answers) in POOLS.items()
    ]
    file = write_lines(Path("s.jsonl"), rows)
    columns = {"problem": "task.ID", "gold": "task.targets[0]", "response": "outputs[].text"}
    assert_expected_curve(api.curve(file, columns=columns))
    with pytest.raises(api.CrucibleError, match="line 1: --column names task.name, but there is no key 'name' among"):
        api.curve(file, columns=columns | {"problem": "task.name"})
    graded = crucible(
        "grade", "s.jsonl", "--json", "--column", "gold=task.targets.0", "--column", "response=outputs.0.text"
    )
    assert [row["correct"] for row in json.loads(graded.out)] == [True, False, False]


def build_lighteval_detail(question, gold, texts, metric):
    doc = {"id": question[8], "query": question, "choices": [gold], "gold_index": 0, "generation_size": 8}
    response = {
        "text": texts,
        "output_tokens": [[5, 6, 7, 2, 2, 2, 2, 2]] * len(texts),
        "reasonings": [None] * len(texts),
    }
    return {"doc": doc, "metric": metric, "model_response": response}


def test_lighteval_pool_is_graded_since_its_metric_covers_all_samples(tmp_path):
    details = [
        build_lighteval_detail(
            question, f"ANSWER: Thus $\\boxed{{{gold}}}$.", [*map(format_response, answers)], {"pass@k": 1}
        )
        for question, (gold, answers) in POOLS.items()
    ]
    pd.DataFrame(details).to_parquet(tmp_path / "details.parquet")
    assert_expected_curve(api.curve(tmp_path / "details.parquet"), tokens=4)


def test_lighteval_single_sample_keeps_its_label_and_ranking_is_rejected(tmp_path):
    details = [build_lighteval_detail(question, "1", ["It is 1."], {"em": 0.0}) for question in POOLS]
    assert get_point(api.curve(write_lines(tmp_path / "d.jsonl", details)), "majority", 1)["accuracy"] == 0
    with pytest.raises(api.CrucibleError, match="ranks given choices"):
        api.curve(write_lines(tmp_path / "d.jsonl", [build_lighteval_detail("What is 2", "1", [], {"acc": 1})]))


def test_evalplus_needs_both_suites_and_votes_by_syntax_tree(tmp_path):
    docstring = "Describe the task.\n" * 30
    results = {"date": "2026-01-01 10:00", "hash": "0", "eval": {}}
    for index, (question, gold, answer) in enumerate(SAMPLES):
        solution = f'def f():\n    """{docstring}"""\n    return ({answer})  # Attempt {index}.\n'
        sample = {"solution": solution, "base_status": "pass", "plus_status": "pass" if answer == gold else "fail"}
        results["eval"].setdefault(question, []).append(sample)
    (tmp_path / "model_eval_results.json").write_text(json.dumps(results))
    samples = write_lines(tmp_path / "model.jsonl", [{"task_id": "HumanEval/0", "solution": "pass"}])
    assert_expected_curve(api.curve(tmp_path))
    with pytest.raises(api.CrucibleError, match="Pass the eval_results.json"):
        api.curve(samples)


def write_inspect_log(log, path):
    if path.suffix == ".json":
        path.write_text(json.dumps(log))
        return path
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps(log | {"samples": None}))
        for index, sample in enumerate(log["samples"]):
            archive.writestr(f"samples/{index:02}.json", json.dumps(sample))
    return path


@pytest.mark.parametrize("name", ["log.json", "log.eval"])
def test_inspect_nan_score_omits_only_that_sample(tmp_path, name):
    log = json.loads((LOG_DIRECTORY / "inspect.json").read_bytes())
    for index, sample in enumerate(log["samples"]):
        sample["scores"]["match"]["value"] = "C" if index else float("nan")
    curve = api.curve(write_inspect_log(log, tmp_path / name))
    assert get_point(curve, "majority", 1)["accuracy"] == pytest.approx(1) and curve.points["n"].max() == 3
    assert "1 samples are excluded or unscored" in curve.remarks[0]


def test_inspect_reasoning_blocks_are_not_answers(tmp_path):
    log = json.loads((LOG_DIRECTORY / "inspect.json").read_bytes())
    for sample in log["samples"]:
        message, sample["scores"] = sample["output"]["choices"][0]["message"], None
        message["content"] = [{"type": "reasoning", "reasoning": format_response(sample["target"])}]
        message["content"] += [{"type": "text", "text": f"The answer is {sample['target']}."}] * (sample["epoch"] > 1)
    curve = api.curve(write_inspect_log(log, tmp_path / "log.json"))
    assert get_point(curve, "majority", 1)["accuracy"] == pytest.approx(3 / 4)
