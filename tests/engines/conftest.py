from functools import cache

import pytest
import tiny_models


@pytest.fixture(scope="session")
def get_tiny_model(tmp_path_factory):
    return cache(lambda family: tiny_models.build_model(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(autouse=True)
def isolate_user_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)
