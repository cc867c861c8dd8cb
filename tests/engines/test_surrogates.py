"""A cassette whose replies hold an unpaired surrogate stays readable."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

from scripted import ScriptedEngines, build_scripted_reply, build_toy_plan, record_plan

from crucible.cassettes import codec
from crucible.recording.writer import DraftCassette
from crucible.site import explorer
from crucible.studies.study import ReplayedStudy


def test_stored_surrogate_is_replaced_in_tables_pages_and_judge_prompts(tmp_path, monkeypatch):
    def create_reply(job):
        generation = build_scripted_reply(job)
        return replace(generation, text="\ud83d " + generation.text, reasoning="\ude00")

    majority = {"strategy": "majority", "n": 2}
    with monkeypatch.context() as patch:
        patch.setattr(codec, "replace_surrogates", str)
        record_plan(build_toy_plan(tmp_path, studies__toy__arms=[majority]), ScriptedEngines(reply=create_reply))
    (chunk,) = (tmp_path / "toy").glob("calls-*")
    assert rb"\ud83d" in gzip.decompress(chunk.read_bytes())

    judged_texts = []
    plan = build_toy_plan(
        tmp_path, studies__toy__arms=[majority, {"strategy": "weighted", "verifier": "judge", "n": 2}]
    )
    record_plan(
        plan, ScriptedEngines(reply=lambda job: judged_texts.append(job.trace.text) or build_scripted_reply(job))
    )
    assert {text[:2] for text in judged_texts} == {"\ufffd "}
    assert ReplayedStudy.open(plan).get_samples("judge")["response"].str.startswith("\ufffd ").all()
    explorer.build_explorer(plan.params, tmp_path, tmp_path / "site")
    assert '"reasoning":"\\ufffd"' in (tmp_path / "site/studies/toy.js").read_text()

    record = next(
        record for record in DraftCassette(plan.directory).records.values() if record.request.kind == "generate"
    )
    row = codec.encode_record(record._replace(reply=replace(record.reply, text="a\ud83d")))
    (tmp_path / "spool.jsonl").write_bytes(codec.encode_checked_line(row))
    assert [record.reply.text for record in DraftCassette(tmp_path).unsealed_records] == ["a\ufffd"]


def test_sample_file_with_a_surrogate_in_an_answer_loads(crucible):
    rows = [{"problem": 0, "gold": "2", "response": response} for response in ("It is 2. \ud83d", "\\boxed{a\ud83d}")]
    Path("samples.json").write_text(json.dumps(rows))
    assert [row["correct"] for row in json.loads(crucible("grade", "samples.json", "--json").out)] == [True, False]
    curve = json.loads(crucible("curve", "samples.json", "--json").out)
    assert {row["accuracy"] for row in curve if row["n"] == 1} == {0.5}
