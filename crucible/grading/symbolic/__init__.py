"""Symbolic mathematics, in a worker subprocess that is killed when it exceeds its time or memory limit.

The parent process imports only `client`. The other modules load sympy or pylatexenc, and run in `worker`:

    LaTeX -> tokens -> parser (with scalars, expressions and intervals) -> values -> equality or forms
"""
