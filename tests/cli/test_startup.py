"""Commands and `crucible.api` import only what they use, and their deferred names stay correct."""

import subprocess
import sys
from typing import get_args

import pytest
from toy_project import ROOT

from crucible import api
from crucible.cli import COMMANDS
from crucible.importers.options import DataCheck
from crucible.verifiers.base import CombineMethod

HEAVY_LIBRARIES = {"matplotlib", "numpy", "pandas", "pydantic"}


def list_imported_modules(code):
    """Run `code` in a new interpreter, and return the names of the modules that it imported."""
    script = f"import sys\n{code}\nprint(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    return set(output.splitlines()[-1].split())


def test_help_imports_no_heavy_library():
    code = "from crucible.cli import app\napp(['--help'], standalone_mode=False)"
    assert not list_imported_modules(code) & HEAVY_LIBRARIES


def test_help_of_each_command_imports_no_library_layer():
    code = f"from crucible.cli import app\nfor name in {list(COMMANDS)}: app([name, '--help'], standalone_mode=False)"
    # Typer itself imports pydantic to parse a command's options.
    assert not list_imported_modules(code) & {*HEAVY_LIBRARIES - {"pydantic"}, "crucible.api", "crucible.settings"}


def test_importing_the_api_imports_no_heavy_library():
    assert not list_imported_modules("import crucible.api") & HEAVY_LIBRARIES


def test_curve_of_a_current_study_imports_no_plotting_grading_or_recording_module():
    modules = list_imported_modules("from crucible.cli import app\napp(['curve', 'code-big'], standalone_mode=False)")
    packages = {f"crucible.{name}" for name in ("datasets", "engines", "grading", "recording", "sandbox")}
    assert not modules & (packages | {"matplotlib", "scipy.stats", "sympy"})


@pytest.mark.parametrize("name", api.__all__)
def test_public_name_resolves_and_has_a_docstring(name):
    value = getattr(api, name)
    assert callable(value) and value.__name__ == name and value.__doc__


def test_unknown_api_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="'curv'"):
        _ = api.curv


def test_help_lists_every_data_check_and_combine_method(crucible):
    help_text = crucible("curve", "--help").out
    assert all(name in help_text for name in (*DataCheck, *get_args(CombineMethod)))


@pytest.mark.parametrize(("option", "valid_value"), [("--despite", "misfiled"), ("--combine", "product")])
def test_unknown_option_value_exits_2_and_lists_the_valid_ones(crucible, option, valid_value):
    result = crucible("curve", "samples.csv", option, "other")
    assert result.code == 2 and "'other'" in result.err and valid_value in result.err
