"""Stage order, the prediction lock, journey files, replay and export."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from scripted_lab import (
    MARKUP,
    MATERIAL,
    VALID_REPLIES,
    advance_to_stage,
    create_live_session,
)

from crucible.core import CrucibleError
from crucible.lab import files, views
from crucible.lab.checked import CheckedProvider
from crucible.lab.journey import DIAGNOSTIC, LIVE_LAB, TRANSFER
from crucible.lab.session import JourneySession, create_live_journey
from crucible.sandbox.scripts import DEFAULT_SANDBOX

SAVED_DIRECTORY = Path(__file__).with_name("saved")


def write_edited_journey(path, edit):
    document = json.loads((SAVED_DIRECTORY / "live.journey.json").read_bytes())
    edit(document)
    path.write_text(json.dumps(document))
    return path


def test_journey_resumes_from_file_at_every_stage(tmp_path):
    expected = advance_to_stage(create_live_session(*VALID_REPLIES), TRANSFER).journey
    provider = create_live_session(*VALID_REPLIES, path=tmp_path / "saved").provider
    for stage in range(2, TRANSFER + 1):
        advance_to_stage(JourneySession(files.load_journey(tmp_path / "saved"), provider, tmp_path / "saved"), stage)
    assert files.load_journey(tmp_path / "saved") == expected
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


def test_failed_write_preserves_previous_stage(tmp_path, monkeypatch):
    provider = CheckedProvider("attention")
    session = JourneySession(provider.create_journey(), provider, tmp_path / "saved")

    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(CrucibleError, match="No space left"):
        session.advance_stage()
    assert files.load_journey(tmp_path / "saved") == session.journey == provider.create_journey()


def test_prediction_is_required_validated_and_immutable(tmp_path):
    provider = CheckedProvider("attention")
    session = advance_to_stage(JourneySession(provider.create_journey(), provider, tmp_path / "saved"), DIAGNOSTIC)
    second_session = JourneySession(session.journey, provider, tmp_path / "saved")
    actions_by_error = {
        "Lock a prediction": session.advance_stage,
        "belongs to Live Lab": lambda: session.run_experiment(DEFAULT_SANDBOX),
        "belongs to Transfer": lambda: session.lock_answer(0, "So."),
        "Write the prediction": lambda: session.lock_prediction(" \n", 80, 0),
        "the limit is 2000": lambda: session.lock_prediction("x" * 2001, 80, 0),
        "Pick the position": lambda: session.lock_prediction("Yes.", 80, None),
        "how sure": lambda: session.lock_prediction("Yes.", None, 0),
    }
    for message, action in actions_by_error.items():
        with pytest.raises(CrucibleError, match=message):
            action()
    session.lock_prediction("Yes.", 80, 0)
    for caller, message in ((session, "is locked"), (second_session, "changed elsewhere")):
        with pytest.raises(CrucibleError, match=message):
            caller.lock_prediction("No.", 95, 3)
    with pytest.raises(CrucibleError, match="Run the experiment first"):
        advance_to_stage(session, LIVE_LAB).advance_stage()
    assert files.load_journey(tmp_path / "saved").prediction.words == "Yes."


def test_material_length_is_limited_and_title_cannot_escape_directory(tmp_path):
    for material, message in (("Too short.", "at least 100"), ("x" * 8001, "the limit is 8000")):
        with pytest.raises(CrucibleError, match=message):
            create_live_journey(material, "Learn.")
    windows_material = "\ufeff" + MATERIAL.replace("\n", "\r\n")
    assert create_live_journey(windows_material, "Learn.") == create_live_journey(MATERIAL, "Learn.")
    assert files.create_journey_path(tmp_path, "../../a/b").parent == tmp_path


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda document: document.update(format=2), "has format 2"),
        (lambda document: document.pop("format"), "no format number"),
        (lambda document: document.update(prediction=None), "results and no prediction"),
        (lambda document: document.update(stage=3), "does not fit stage 3"),
        (lambda document: document["atlas"][0].update(quote="Never said."), "is not in the source"),
        (lambda document: document["answer"].update(option=7), "not one of the options"),
        (lambda document: document["source"].update(text="\ud800"), "damaged"),
    ],
)
def test_invalid_journey_file_is_rejected_with_cause(crucible, tmp_path, edit, message):
    result = crucible("lab", "--replay", str(write_edited_journey(tmp_path / "a.json", edit)))
    assert result.code == 2 and message in result.err


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document["execution"].update(failure="It crashed."),
        lambda document: document["update"]["changes"][0].update(weight=0.9),
    ],
)
def test_saved_weights_must_match_execution(tmp_path, edit):
    with pytest.raises(CrucibleError, match="ledger does not follow"):
        files.load_journey(write_edited_journey(tmp_path / "a.json", edit))


def test_export_imports_no_module_from_journey_directory(crucible, tmp_path):
    shutil.copy(SAVED_DIRECTORY / "live.journey.json", tmp_path)
    (tmp_path / "nbclient.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    crucible("lab", "--export", "live.journey.json")
    assert (tmp_path / "live.ipynb").exists() and not (tmp_path / "ran").exists()


def test_checked_journey_with_modified_experiment_shows_warning():
    provider = CheckedProvider("attention")
    journey = advance_to_stage(JourneySession(provider.create_journey(), provider), LIVE_LAB).journey
    modified = journey.replace_fields(experiment=journey.experiment.model_copy(update={"code": "print(1)"}))
    assert "not the one that" in views.render_stage(modified, LIVE_LAB)
    assert "not the one that" not in views.render_stage(journey, LIVE_LAB)


def test_saved_code_is_validated_before_execution(tmp_path):
    journey = files.load_journey(
        write_edited_journey(tmp_path / "a.json", lambda document: document["experiment"].update(code="import os"))
    )
    journey = journey.replace_fields(stage=LIVE_LAB, execution=None, update=None, transfer=None, answer=None)
    assert "Refused" in views.render_stage(journey, LIVE_LAB)
    with pytest.raises(CrucibleError, match="will not be run: it imports os"):
        JourneySession(journey, create_live_session().provider).run_experiment(DEFAULT_SANDBOX)


def test_replay_needs_no_model_and_detects_edit(crucible, tmp_path):
    session = advance_to_stage(create_live_session(*VALID_REPLIES, path=tmp_path / "a.json"), TRANSFER)
    session.lock_answer(0, "So.")
    assert "No code was run" in crucible("lab", "--replay", "a.json").out
    assert "run again, with the same output" in crucible("lab", "--replay", "a.json", "--allow-code").out
    (tmp_path / "a.json").write_text(
        (tmp_path / "a.json").read_text().replace('"distinction": "', '"distinction": "Not ')
    )
    result = crucible("lab", "--replay", "a.json")
    assert result.code == 1 and "update" in result.out


def test_forged_output_is_detected_only_with_allow_code(crucible, tmp_path):
    journey = advance_to_stage(create_live_session(*VALID_REPLIES), LIVE_LAB + 1).journey
    forged_execution = journey.execution.model_copy(update={"output": '{"gap": 0, "integers_agree": true}'})
    files.save_journey(journey.replace_fields(execution=forged_execution), tmp_path / "a.json")
    assert [crucible("lab", "--replay", "a.json", *options).code for options in ((), ["--allow-code"])] == [0, 1]


def test_export_is_executed_embeds_journey_and_does_not_overwrite(crucible, tmp_path, capsys):
    shutil.copy(SAVED_DIRECTORY / "live.journey.json", tmp_path)
    assert crucible("lab", "--export", "live.journey.json").out == "live.ipynb\n"
    notebook = nbformat.read(tmp_path / "live.ipynb", 4)
    nbformat.validate(notebook)
    _, setup, *stages, rerun = notebook.cells
    assert [cell.execution_count for cell in (setup, *stages, rerun)] == list(range(1, 11)) and not rerun.outputs
    namespace = {}
    exec(setup.source, namespace)
    assert namespace["journey"] == files.load_journey(SAVED_DIRECTORY / "live.journey.json")
    exec(rerun.source.replace("= False", "= True"), namespace)
    assert capsys.readouterr().out.strip() == namespace["journey"].execution.output.strip()
    pages = [cell.outputs[0].data["text/html"] for cell in stages]
    assert "integers_agree&#34;: true" in pages[5] and not any(MARKUP in html for html in pages)
    assert "already there" in crucible("lab", "--export", "live.journey.json").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "nonesuch"], "not in params.yaml"),
        (["--model", "a/b", "--effort", "low"], "are for Codex"),
        (["--effort", "low; x"], "one name"),
        (["--max-tokens", "9"], "requires --model"),
        (["--allow-code"], "requires --replay"),
        (["--replay", "missing.json"], "Could not read"),
    ],
)
def test_invalid_options_are_rejected_before_launch(crucible, tmp_path, options, message):
    result = crucible("lab", *options)
    assert result.code == 2 and message in result.err and not list(tmp_path.iterdir())


def test_cli_and_page_import_neither_ipywidgets_nor_torch():
    code = "import sys, crucible.cli, crucible.lab.page; sys.exit(bool({'torch', 'ipywidgets'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
