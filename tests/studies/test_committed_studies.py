import pytest
from toy_project import ROOT

from crucible.runtime.plan import Plan
from crucible.settings import load_params
from crucible.studies.store import TableStore
from crucible.studies.study import ReplayedStudy
from crucible.studies.tables import build_count_table
from support.study_tables import BUILDERS

COMPLETE_STUDIES = ["svamp", "svamp-big", "math500", "code", "code-big", "restarts", "step-verifiers"]
COMPLETE_STUDIES += ["facts", "facts-big", "debate", "proof-judge", "svamp-harnesses"]
COMPLETE_STUDIES += [f"{game}{suffix}" for game in ("target", "floorplan") for suffix in ("", "-game", "-big")]


@pytest.fixture(scope="module")
def params():
    return load_params(ROOT / "params.yaml")


@pytest.mark.parametrize("name", COMPLETE_STUDIES)
def test_study_is_complete_and_was_recorded_by_real_models(params, name):
    study = ReplayedStudy.open(Plan(name, params, ROOT / "cassettes"))
    assert study.is_complete
    assert {engine["engine"] for engine in study.manifest.engines.values()} == {"local"}


def test_stored_tables_are_current(params):
    for name in params.studies:
        store = TableStore.open_current(Plan(name, params, ROOT / "cassettes"))
        assert store, f"tables/{name} is stale: run `make paper`."
        for builder in [build_count_table, *BUILDERS.get(name, ())]:
            assert store.read_table(builder) is not None, f"{name} lacks {builder.__name__}: run `make paper`."


@pytest.mark.parametrize(("pattern", "max_bytes"), [("cassettes/*/*.gz", 30e6), ("tables/*/*", 6e6)])
def test_committed_data_is_within_its_size_limit(pattern, max_bytes):
    assert sum(path.stat().st_size for path in ROOT.glob(pattern)) < max_bytes
