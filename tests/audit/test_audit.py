"""Each check of `crucible audit`, triggered by modifying a project that passes."""

import gzip
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crucible.audit.integrity import compute_dvc_hash
from crucible.audit.provenance import ProvenanceIndex
from crucible.runtime.replay import Replay


@pytest.fixture
def audit(built_project, crucible, tmp_path):
    shutil.copytree(built_project, tmp_path, dirs_exist_ok=True)
    return lambda *arguments: crucible("audit", *arguments)


def replace_text(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def append_text(name, text):
    Path(name).write_text(Path(name).read_text() + text)


def read_vote_value():
    return json.loads(Path("paper/results/toy.json").read_text())["vote"]["value"]


def run_failing_audit(audit):
    result = audit()
    assert result.code == 1 and "passed" not in result.out
    return result.out


def test_valid_project_passes_unmodified_and_lists_frozen_keys(audit):
    original = compute_dvc_hash(Path())
    result = audit("--json")
    assert result.code == 0 and compute_dvc_hash(Path()) == original
    assert json.loads(result.out) == {
        "passed": True,
        "faults": [],
        "recomputed": ["figure.toy", "toy.said", "toy.vote"],
        "frozen": {"timing.seconds": "time", "toy.hardware": "record"},
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("paper/main.typ", "Voting gains 21.1 points."),
        ("paper/main.typ", "It is twenty per cent better."),
        ("paper/main.typ", "We ran 150 problems."),
        ("paper/finding.md", "It gets 99% right."),
        ("README.md", "It took 12M tokens."),
        ("README.md", "It is 3× as fast."),
        ("README.md", "It gets `99.0%` right."),
    ],
)
def test_hardcoded_number_in_prose_fails(audit, name, text):
    line = Path(name).read_text().count("\n") + 1
    append_text(name, text)
    assert f"{name}:{line} has a typed number" in run_failing_audit(audit)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("wording.accuracy(voting.iloc[-1])", "'41.6'"),
        ("wording.accuracy(voting.iloc[-1])", "wording.percent(0.416)"),
        ("wording.accuracy(voting.iloc[-1])", "f'99% of {len(voting)}'"),
        ("results.on(study.evidence(voting)).numbers(", "g = 41.6\\nresults.numbers(gain=round(g, 1), "),
        ('study.get_samples()[[\\"response\\"]].drop_duplicates()', "pd.DataFrame({'Accuracy': [41.6]})"),
        ("Does voting pay?", "Voting gains 21 points"),
    ],
)
def test_hardcoded_result_in_notebook_fails(audit, old, new):
    replace_text("notebooks/toy.ipynb", old, new)
    assert "has a typed result" in run_failing_audit(audit)


@pytest.mark.parametrize(
    ("image", "page", "citation"),
    [
        ("figures/drawn.svg", "README.md", ""),
        ("drawn.svg", "README.md", "![A curve](drawn.svg)"),
        ("paper/drawn.svg", "paper/main.typ", '#image("drawn.svg")'),
    ],
)
def test_figure_without_producing_stage_fails(audit, image, page, citation):
    shutil.copy("figures/toy.svg", image)
    append_text(page, citation)
    assert f"No stage makes {image}" in run_failing_audit(audit)


def test_consistently_edited_outputs_fail(audit):
    original = read_vote_value()
    for name in ("paper/results/toy.json", "README.md", "paper/paper.html"):
        replace_text(name, original, "flattering")
    append_text("figures/toy.svg", "<!-- retouched -->")
    shutil.copy("figures/toy.svg", "figures/drawn.svg")
    replace_text("dvc.yaml", '"figures/toy.svg": {', '"figures/drawn.svg": {}}, {"figures/toy.svg": {')
    output = run_failing_audit(audit)
    assert f"toy.vote is stored as 'flattering', but recomputes as '{original}'" in output
    assert "figures/drawn.svg is not made by the stage toy" in output
    assert all(f"{name} is stale or was edited" in output for name in ("README.md", "paper.html", "toy.svg"))


def test_stale_notebook_fails(audit):
    replace_text("notebooks/toy.ipynb", "Does voting pay?", "Does it pay?")
    assert run_failing_audit(audit).startswith("FAILED: notebooks/executed/toy.ipynb is stale")


def test_notebook_error_fails(audit):
    replace_text("notebooks/toy.ipynb", "from crucible.analysis.intervals", "from nowhere")
    output = run_failing_audit(audit)
    assert "The stage toy fails" in output and "The stage paper could not be rerun" in output


def rewrite_chunk(old, new, *, update_manifest):
    (path,) = Path("cassettes/toy").glob("calls-*")
    original = path.read_bytes()
    assert old in gzip.decompress(original)
    path.write_bytes(gzip.compress(gzip.decompress(original).replace(old, new, 1)))
    if update_manifest:
        replace_text(
            "cassettes/toy/manifest.json", *(hashlib.sha256(data).hexdigest() for data in (original, path.read_bytes()))
        )


@pytest.mark.parametrize(
    ("modify_project", "message"),
    [
        (lambda: rewrite_chunk(b"answer is", b"answer IS", update_manifest=False), "its SHA-256 is not the manifest's"),
        (lambda: rewrite_chunk(b"answer is", b"answer IS", update_manifest=True), "not what dvc.lock has"),
        (
            lambda: rewrite_chunk(b'"temperature":0.7', b'"temperature":0.1', update_manifest=True),
            "its key was made from",
        ),
        (lambda: Path("cassettes/toy/calls-0009-extra.jsonl.gz").touch(), "is not in its manifest"),
        (lambda: replace_text("cassettes/toy/manifest.json", '"grader": "', '"grader": "9'), "or its grader"),
        (lambda: replace_text("cassettes/toy/manifest.json", '"body": 5000', '"body": 50'), "not what dvc.lock has"),
        (lambda: replace_text("params.yaml", '"temperature": 0.7', '"temperature": 0.8'), "differs in temperature"),
        (lambda: replace_text("params.yaml", '"count": 4', '"count": 4, "shuffle_seed": 1'), "holds the problems of"),
        (lambda: replace_text("params.yaml", '"count": 4', '"count": 3'), "leaves out 8 runs"),
        (lambda: replace_text("params.yaml", "    0,\n", ""), "under seed 0"),
        (lambda: replace_text("params.yaml", '"n": 3', '"n": 2'), "such as beam(judge)@3"),
        (lambda: replace_text("dvc.yaml", '"paper": {', '"paper": {"frozen": true,'), "may write only data"),
        (lambda: replace_text("paper/results/timing.json", "12", "2"), "for the frozen stage time"),
        (
            lambda: replace_text("timer.txt", "stopwatch", "sundial"),
            "timer.txt has changed since the frozen stage time",
        ),
        (lambda: replace_text("params.yaml", "    0,\n", "    2,\n"), "studies.toy.seeds has changed since the frozen"),
    ],
)
def test_modified_cassette_or_frozen_output_fails(audit, modify_project, message):
    modify_project()
    assert message in run_failing_audit(audit)


def add_stage(name, definition):
    pipeline = json.loads(Path("dvc.yaml").read_text())
    pipeline["stages"][name] = definition
    Path("dvc.yaml").write_text(json.dumps(pipeline))


def store_tables(output_options=None, **stage_options):
    """Write the study's tables, and add the stage that produces them."""
    subprocess.run([sys.executable, "-m", "crucible.site.replay"], check=True)
    outputs = [{"tables": output_options or {}}, "site/explorer"]
    add_stage(
        "replay", {"cmd": "python -m crucible.site.replay", "deps": ["cassettes"], "outs": outputs} | stage_options
    )


def test_study_with_stored_tables_is_replayed_only_by_its_stage(audit, monkeypatch):
    store_tables()
    monkeypatch.setattr(Replay, "get_results", lambda *_: pytest.fail("The audit's own process replayed the study."))
    result = audit()
    assert result.code == 0 and "Rerunning replay" in result.err


def test_edited_table_fails_even_with_updated_index(audit):
    store_tables()
    path = Path("tables/toy/sample.parquet")
    original = path.read_bytes()
    shutil.copy("tables/toy/count.parquet", path)
    replace_text("tables/toy/index.json", *(hashlib.sha256(data).hexdigest() for data in (original, path.read_bytes())))
    assert "tables/toy/sample.parquet is stale or was edited" in run_failing_audit(audit)


@pytest.mark.parametrize(
    ("modify_project", "message"),
    [
        (lambda: rewrite_chunk(b"answer is", b"answer IS", update_manifest=False), "SHA-256"),
        (lambda: replace_text("params.yaml", '"temperature": 0.7', '"temperature": 0.8'), "differs in temperature"),
        (lambda: add_stage("replay", {"cmd": "true"}), "No stage makes tables/toy/index.json"),
        (lambda: store_tables({"persist": True}), "tables/toy/index.json persists"),
        (lambda: store_tables(frozen=True), "cannot be checked against its cassette"),
        (lambda: store_tables(cmd="true"), "tables/toy/index.json is not made by the stage replay"),
    ],
)
def test_stored_tables_do_not_bypass_cassette_checks(audit, modify_project, message):
    store_tables()
    modify_project()
    assert message in run_failing_audit(audit)


def test_omitted_runs_fail_even_with_current_tables(audit):
    replace_text("params.yaml", '"count": 4', '"count": 3')
    store_tables()
    assert "leaves out 8 runs" in run_failing_audit(audit)


def test_foreach_stages_are_rerun_and_compared(audit):
    stage = {"cmd": "echo ${item} > ${item}.txt", "outs": ["${item}.txt"]}
    add_stage("write", {"foreach": ["current", "edited"], "do": stage})
    Path("current.txt").write_text("current\n")
    Path("edited.txt").write_text("other\n")
    assert run_failing_audit(audit).splitlines() == [
        "FAILED: edited.txt is stale or was edited: the stage write@edited makes it differently.",
        "The audit failed.",
    ]


def test_key_shows_cell_parameters_cassette_and_traces(audit):
    record = json.loads(audit("toy.vote", "--json").out)
    assert record["value"] == read_vote_value() and record["cited"] == ["paper/main.typ:3", "paper/finding.md:1"]
    assert (record["cell"]["notebook"], record["cell"]["number"]) == ("notebooks/executed/toy.ipynb", 5)
    assert "numbers(vote=" in record["cell"]["source"] and record["parameters"]["studies"]["toy"]["seeds"] == [0, 1]
    (cassette,) = record["cassettes"]
    assert cassette["problems"] == {"majority@8": ["p0", "p1", "p2", "p3"]}
    stored = b"".join(gzip.decompress(Path(name).read_bytes()) for name in cassette["files"]).decode()
    traces = [trace for run in record["runs"] for trace in run["traces"]]
    assert len(traces) == 4 * 2 * 8 and all(trace["key"] in stored for trace in traces)
    output = audit("toy.vote").out
    assert f"toy.vote = {read_vote_value()}" in output and "cell [5]" in output and traces[0]["key"] in output


def test_judged_trace_includes_score(audit):
    runs = json.loads(audit("figure.toy", "--json").out)["runs"]
    scores = {run["arm"]: {trace["score"] for trace in run["traces"]} for run in runs}
    assert scores["majority@8"] == {None} and all(0 <= score <= 1 for score in scores["best_of_n(judge)@4"])
    assert ", scored 0." in audit("figure.toy").out


def test_figures_tables_and_frozen_values_have_keys(audit):
    assert "best_of_n(judge)@4: 4 problems" in audit("figures/toy.svg").out
    assert "paper/main.typ:5" in audit("toy.said").out
    assert "frozen stage time" in audit("timing.seconds").out


def test_unknown_key_or_missing_pipeline_exits_2(audit):
    result = audit("toy.vot")
    assert result.code == 2 and "nearest: toy.vote" in result.err
    Path("dvc.yaml").unlink()
    assert audit().code == 2


def test_provenance_omits_the_studies_and_models_of_other_notebooks_in_the_stage():
    record = ProvenanceIndex(Path(__file__).parents[2]).get_record("curve.one_sample")
    assert list(record.parameters) == ["models.smollm2-360m", "models.smollm2-1_7b", "studies.svamp", "analysis"]
