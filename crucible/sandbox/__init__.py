"""Run a model's code against tests, in a sandbox. No code runs unless the user has enabled that."""

from crucible.sandbox.checker import CodeChecker
from crucible.sandbox.process import Isolation

__all__ = ["CodeChecker", "Isolation"]
