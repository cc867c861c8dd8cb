"""The table of engines, and the errors for an unknown engine or request kind."""

from contextlib import closing
from dataclasses import replace
from pkgutil import resolve_name
from typing import get_args

import pytest
from mock_model_server import MockModelServer
from tiny_models import make_chat_job, make_generate_job, make_judge_job, make_trace, run_jobs

from crucible.core import CrucibleError
from crucible.engines import ENGINES, checkpoint, get_unsupported_capabilities, open_engine
from crucible.settings import Model
from crucible.settings.engines import EngineSettings


def test_table_has_a_factory_for_every_settings_class():
    settings_types = get_args(get_args(EngineSettings)[0])
    assert {get_args(type_.model_fields["kind"].annotation)[0] for type_ in settings_types} == ENGINES.keys()
    assert all(callable(resolve_name(spec.factory)) for spec in ENGINES.values())


@pytest.mark.parametrize("function", [open_engine, get_unsupported_capabilities])
def test_engine_missing_from_the_table_raises(monkeypatch, function):
    monkeypatch.delitem(ENGINES, "uniform")
    with pytest.raises(CrucibleError, match="engine.kind must be one of .*; got 'uniform'"):
        function(Model(name="m", engine="uniform"))


@pytest.mark.parametrize(("kind", "extra"), [("local", "record"), ("vllm", "gpu")])
def test_missing_library_names_the_extra(monkeypatch, kind, extra):
    monkeypatch.setattr("crucible.engines.find_spec", lambda name: None)
    with pytest.raises(CrucibleError, match=f"not installed. The engine {kind} needs the {extra} extra"):
        open_engine(Model(name="m", engine=kind))


@pytest.mark.parametrize("name", ["llama", "gpt2", "uniform", "chat", "vllm"])
def test_subclass_with_a_new_request_kind_raises(get_tiny_model, request, name):
    model = get_tiny_model("gpt2" if name == "gpt2" else "llama")
    server = MockModelServer(
        model.name, checkpoint.load_prompt_renderer(model, checkpoint.load_config(model)).tokenizer
    )
    request.addfinalizer(server.stop)
    server_settings = {"kind": "server", "api": name, "url": server.url}
    settings = {"uniform": "uniform", "chat": server_settings, "vllm": server_settings}.get(name, model.engine)
    with closing(open_engine(Model.model_validate(model.model_dump() | {"engine": settings}))) as engine:
        for job in (make_generate_job(), make_chat_job("Go.", options=("a", "b")), make_judge_job(make_trace("4"))):
            request_type = type("NewRequest", (type(job.request),), {"kind": "new"})
            with pytest.raises(CrucibleError, match="cannot serve the request kind 'new'"):
                run_jobs(engine, [replace(job, request=request_type(**vars(job.request)))])
