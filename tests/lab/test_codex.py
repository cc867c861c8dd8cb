"""The real Codex CLI, against a mock server on loopback."""

import json
import re

import pytest
from scripted_lab import (
    MATERIAL,
    VALID_REPLIES,
    advance_to_stage,
)

from crucible.core import CrucibleError
from crucible.lab.codex import CodexModel
from crucible.lab.journey import TRANSFER
from crucible.lab.live import LiveProvider, ModelRequest
from crucible.lab.session import JourneySession, create_live_journey

REQUEST = ModelRequest("key", "Go.", {"type": "object"}, 0)


def test_journey_sends_settings_and_schema_in_new_conversations(codex):
    codex.replies += ["not what the schema says", *VALID_REPLIES]
    journey = advance_to_stage(
        JourneySession(create_live_journey(MATERIAL, "Learn."), LiveProvider(CodexModel("gpt-5.5", "high"))), TRANSFER
    ).journey
    assert [bool(call.fault) for call in journey.calls] == [True, False, False, False] and journey.update.changes
    for request, call in zip(codex.requests, journey.calls, strict=True):
        assert (request["model"], request["reasoning"]["effort"]) == ("gpt-5.5", "high")
        assert request["text"]["format"]["strict"] and request["input"][-1]["content"][0]["text"].endswith(call.prompt)
        assert "assistant" not in [item.get("role") for item in request["input"]]
    assert codex.requests[0]["text"]["format"]["schema"]["$defs"]["Claim"]["properties"]["passage"]["enum"][-1] == 5


@pytest.mark.parametrize("model", [None, "gpt-5.5"])
def test_codex_receives_no_shell_search_agents_config_or_secrets(codex, tmp_path, monkeypatch, model):
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    (codex.home / "config.toml").write_text('developer_instructions = "From the configuration"\n')
    codex.replies.append("{}")
    assert CodexModel(model).generate_reply(REQUEST) == "{}"
    (request,) = codex.requests
    tool_lists = [request.get("tools", []), *(item["tools"] for item in request["input"] if "tools" in item)]
    names = set(re.findall(r'"name": "(\w+)"', json.dumps(tool_lists)))
    assert names and names <= {"apply_patch", "functions", "exec", "wait", "send_message_to_user_async"}
    assert "web_search" not in json.dumps(tool_lists) and "From the configuration" not in json.dumps(request)
    assert "hunter2" not in (tmp_path / "environment").read_text()


@pytest.mark.parametrize(("model", "tool"), [("gpt-5.5", "apply_patch"), (None, "exec")])
def test_remaining_tools_have_no_effect(codex, tmp_path, model, tool):
    patch = f"*** Begin Patch\n*** Add File: {tmp_path / 'created'}\n+text\n*** End Patch"
    tool_input = patch if tool == "apply_patch" else "text(String(6 * 7000))"
    codex.replies += [{"type": "custom_tool_call", "call_id": "c", "name": tool, "input": tool_input}, "{}"]
    CodexModel(model).generate_reply(REQUEST)
    result = json.dumps(codex.requests[1]["input"][-1]["output"])
    assert re.search("rejected|disabled", result) and "42000" not in result and not (tmp_path / "created").exists()


def test_http_error_timeout_and_missing_executable_are_reported(codex, monkeypatch):
    codex.replies.append(400)
    with pytest.raises(CrucibleError, match="Codex failed: .*No such model"):
        CodexModel().generate_reply(REQUEST)
    with pytest.raises(CrucibleError, match="no answer in 0 seconds"):
        CodexModel(timeout_seconds=0).generate_reply(REQUEST)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CrucibleError, match="no codex on the PATH"):
        CodexModel().generate_reply(REQUEST)
