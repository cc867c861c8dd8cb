"""Generate the logs in this directory by running lm-evaluation-harness and Inspect on scripted replies.

Run it in an empty directory outside git, with lm-eval and inspect-ai installed.
"""

import json
from pathlib import Path

import inspect_ai
import lm_eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match
from inspect_ai.solver import generate
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker

ANSWERS = {"What is 2 + 3?": ("5", "5565"), "What is 9 - 1?": ("8", "7787"), "What is 2 * 2?": ("4", "4444")}


def build_reply_function():
    remaining_answers = {question: list(answers) for question, (_, answers) in ANSWERS.items()}
    return lambda question: f"The answer is {remaining_answers[question].pop(0)}"


class ScriptedModel(LM):
    loglikelihood = loglikelihood_rolling = None

    def generate_until(self, requests):
        get_reply = build_reply_function()
        return [get_reply(request.args[0]) for request in requests]


def write_lm_eval_log():
    rows = [{"q": question, "a": gold} for question, (gold, _) in ANSWERS.items()]
    Path("sums.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    number_filter = {"function": "regex", "regex_pattern": r"is (\d+)"}
    task = {
        "task": "sums",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "sums.jsonl"}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{q}}",
        "doc_to_target": "Work it out.\n#### {{a}}",
        "generation_kwargs": {"do_sample": True, "temperature": 0.7},
        "repeats": 4,
        "metric_list": [{"metric": "exact_match", "regexes_to_ignore": ["(?s).*#### "]}],
        "filter_list": [
            {"name": "first", "filter": [number_filter, {"function": "take_first"}]},
            {"name": "maj@4", "filter": [number_filter, {"function": "majority_vote"}, {"function": "take_first"}]},
        ],
    }
    tracker = EvaluationTracker(output_path="lm_eval")
    results = lm_eval.simple_evaluate(ScriptedModel(), tasks=[task], log_samples=True, evaluation_tracker=tracker)
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    tracker.save_results_samples("sums", samples["sums"])


def write_inspect_log(log_format):
    get_reply = build_reply_function()

    def generate_output(messages, *_):
        output = ModelOutput.from_content("mockllm", get_reply(messages[-1].text))
        output.usage = ModelUsage(input_tokens=9, output_tokens=4, total_tokens=13)
        return output

    dataset = [Sample(input=question, target=gold) for question, (gold, _) in ANSWERS.items()]
    task = inspect_ai.Task(dataset, solver=generate(), scorer=match(numeric=True), epochs=4, name="sums")
    model = get_model("mockllm/model", custom_outputs=generate_output)
    inspect_ai.eval(task, model=model, log_dir="inspect", log_format=log_format, display="none")


if __name__ == "__main__":
    write_lm_eval_log()
    write_inspect_log("eval")
    write_inspect_log("json")
