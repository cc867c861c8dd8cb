"""Extract a response's final answer, and compare it with a gold answer.

`extraction` holds the steps that all answer types share, and `answer_types` has one handler for each type. sympy is
imported only by the worker subprocess in `symbolic`, so importing this package is cheap.
"""

from crucible.grading.grader import Grader

__all__ = ["Grader"]
