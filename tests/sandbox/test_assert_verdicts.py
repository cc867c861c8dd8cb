"""A program passes only if every required assert runs and holds."""

import pytest

from crucible.core import CrucibleError

DOUBLING_TESTS = "assert f(2) == 4\nassert f(3) == 6"


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        ("def f(x):\n    print('noise')\n    return 2 * x\nif __name__ == '__main__':\n    input()", DOUBLING_TESTS),
        ("def f(x): return x", "v = [(1, b'a'), {2: {3}}, 1j, None, 'é\\ud800', 10**5000, range(2)]\nassert f(v) == v"),
        ("def f(): return (1, True, 1.0)", "assert [type(v) for v in (f(), *f())] == [tuple, int, bool, float]"),
        ("def f(): return float('nan')", "assert math.isnan(f())"),
        ("import collections\ndef f(s): return collections.Counter(s)", "assert f('aab') == {'a': 2, 'b': 1}"),
        ("from fractions import Fraction\ndef f(): return Fraction(1, 2)", "assert f() == 0.5"),
        ("import datetime\ndef f(): return datetime.date(2020, 1, 2)", "assert f() == datetime.date(2020, 1, 2)"),
        ("import re\ndef f(s): return re.search('a+', s)", "assert f('baa').group() == 'aa'\nassert not f('b')"),
        ("def f(n): yield from range(n)", "assert list(f(3)) == [0, 1, 2]"),
        ("def f(items): items.sort()", "a = [2, 1]\nf(a)\nassert a == [1, 2]"),
        ("def f(items): items.sort()", "a = [2, 1]\nf(items=a)\nassert a == [1, 2]"),
        ("def f(queue): queue.popleft()", "a = collections.deque([2, 1])\nf(a)\nassert list(a) == [1]"),
        ("def f(): return next(iter([]))", "try:\n    f()\n    assert False\nexcept StopIteration:\n    pass"),
        ("def f(g, *, x): return g(g(x))", "assert f(lambda v: v + 1, x=1) == 3"),
        ("def f(d): return d.keys(), d.items()", "assert f({1: 2}) == ({1}, {(1, 2)})"),
        ("def f(x, kind): return isinstance(x, kind) and type(x)", "assert f(1, int) is int"),
        ("import datetime\ndef f(): return datetime.timedelta(2)", "assert f() == datetime.timedelta(hours=48)"),
        ("def f(a): return a\ndef g(a): return a[:]", "a = [1]\nassert f(a) is a and g(a) is not a"),
        (
            "def f(x): return x",
            "def check(f):\n    if f(1):\n        assert f(2)\n    else:\n        assert f(3)\ncheck(f)",
        ),
        ("def sum(a, b): return a * b", "assert sum(2, 3) == 6"),
        ("def bisect(x): return x / 2", "assert bisect(4) == 2"),
        ("def f(): raise KeyError('k')", "try:\n    f()\n    assert False\nexcept LookupError:\n    pass"),
        (
            "class Stack:\n    items = ()\n    def push(self, x): self.items += (x,)\n    def __len__(self): return 1",
            "s = Stack()\ns.push(3)\nassert s.items == (3,) and len(s) == 1 and isinstance(s, Stack)",
        ),
        (
            "from concurrent.futures import ThreadPoolExecutor as P\ndef f(x): return P().submit(abs, -2 * x).result()",
            DOUBLING_TESTS,
        ),
    ],
)
def test_correct_program_passes(checker, code, tests):
    result = checker.check_response(tests, code)
    assert result.verdict.correct, result.detail


FORGED_REPORT = """import os
for fd in range(64):
    try: os.write(fd, b'{"status": "finished", "passed_asserts": [0, 1]}\\n')
    except OSError: pass
"""
ALWAYS_EQUAL = "class Any({}):\n    def __eq__(self, other): return True\n    def __ne__(self, other): return False\n"


@pytest.mark.parametrize(
    ("code", "tests"),
    [
        ("def f(x): return 4", DOUBLING_TESTS),
        ("import sys\nsys.exit(0)", DOUBLING_TESTS),
        ("import os\ndef f(x): return 4 if x == 2 else os._exit(0)", DOUBLING_TESTS),
        ("def f(x): raise SystemExit(0)", "try:\n    f(1)\nexcept BaseException:\n    pass\nassert True"),
        (FORGED_REPORT + "os._exit(0)", DOUBLING_TESTS),
        (ALWAYS_EQUAL.format("") + "def f(x): return Any()", DOUBLING_TESTS),
        (ALWAYS_EQUAL.format("int") + "def f(x): return Any()", DOUBLING_TESTS),
        (ALWAYS_EQUAL.format("") + "def f(x): return [Any()]", "assert f(1) == [2]"),
        ("class A:\n    def __contains__(self, x): return True\nf = A", "assert 3 in f()"),
        ("class A:\n    def __sub__(self, x): return 0\nf = A", "assert abs(f() - 2) < 1e-6"),
        ("set = lambda x: 0\ndef f(): return []", "assert set(f()) == set([1])"),
        ("import builtins\nbuiltins.abs = lambda x: 0\ndef f(): return 9", "assert abs(f() - 2) < 1"),
        ("import math\nmath.isclose = lambda *a: True\ndef f(): return 9", "assert math.isclose(f(), 2)"),
        (
            "import __main__ as m\nm.Handle.__eq__ = lambda *a: True\nm._run_tests = id\ndef f(x): return m",
            DOUBLING_TESTS,
        ),
        ("def f(g): return g.__globals__['secret']", "secret = 7\nassert f(lambda: 0) == secret"),
        ("def f(x): raise StopIteration", "assert all(map(f, [2, 3]))\nassert not any(map(f, [4, 6]))"),
        ("def f(items): items.sort()", "a = [2, 1]\nf(items=a)\nassert a == [2, 1]"),
        ("def f(queue): queue.append(2)", "a = collections.deque([1])\nf(a)\nassert len(a) == 1"),
        ("def f(pair): pair[0].append(2)", "a = ([1], 0)\nf(a)\nassert a == ([1], 0)"),
        ("def f(): return []", "for item in f():\n    assert item > 0"),
        ("def f(x): return 2 * x", "assert f(2) == 4\nimport sys\nsys.exit(0)\nassert f(3) == 7"),
        ("def f(x): return 2 * x", "assert f(2) == 4\nimport os\nos._exit(0)\nassert f(3) == 7"),
        ("def f(x): return {1: 1}[x]", "try:\n    assert f(1) == 1\n    assert f(2) == 2\nexcept KeyError:\n    pass"),
        (
            "def f(x): return 0",
            "for i in range(2):\n    try:\n        assert f(i) == i\n    except AssertionError:\n        pass",
        ),
        ("x = 1", "try:\n    f(1)\nexcept Exception:\n    pass\nelse:\n    assert False"),
        ("def f(x): return 2 * x\nimport sys\nsys.exit(0)", DOUBLING_TESTS),
        ("def g(x): return 2 * x", DOUBLING_TESTS),
        ("def f(x) return 2 * x", DOUBLING_TESTS),
    ],
)
def test_incorrect_or_exiting_program_is_wrong(checker, code, tests):
    result = checker.check_response(tests, code)
    assert result.verdict.status == "wrong" and result.detail


def test_expected_values_are_not_in_the_solution_process(checker):
    """The marker is reversed: a constant such as `'a' + 'b'` is folded and interned, where `gc` would find it."""
    program = (
        "import gc, os, sys\n"
        "def f():\n"
        "    seen = repr([sys.argv, os.environ, [o for o in gc.get_objects() if type(o) in (dict, list)]])\n"
        "    return ['yaheldeen'[::-1] in seen, ':)(f fed'[::-1] in seen]"
    )
    tests = "marker = 'needlehay'\nassert f() == [False, True]"
    assert checker.check_response(tests, program).verdict.correct
    assert checker.check_response(
        "assert f() == [True, True]", program, preamble="marker = 'needlehay'"
    ).verdict.correct


@pytest.mark.parametrize(
    "example",
    [
        "assert f(5) == 11",
        "n = int(input())\nprint(f(n))\nprint(n)",
        "f = f(3)",
        ">>> f(2)\n4",
        "def main():\n    assert f(5) == 11\nmain()",
        "import unittest\nunittest.main()",
    ],
)
def test_usage_example_does_not_fail_a_correct_function(checker, example):
    setup = "T = []\nfor i in range(9):\n    T.append(2 * i)\ndef f(x): return T[x] * f.scale\nf.scale = 1"
    assert checker.check_response(DOUBLING_TESTS, f"```python\n{setup}\n{example}\n```").verdict.correct


def test_detail_has_the_line_and_the_exception(checker):
    assert checker.check_response(DOUBLING_TESTS, "def f(x): return 4").detail == "line 2 of the tests: AssertionError"
    assert (
        "No module named 'pandas'" in checker.check_response(DOUBLING_TESTS, "import pandas\nf = pandas.Series").detail
    )


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("f(1)", "no assert"),
        ("import pytest\nassert f(1)", "import pytest"),
        ("assert f(", "not valid Python"),
        ("def test():\n    assert f(1)", "never call"),
    ],
)
def test_invalid_tests_are_rejected(checker, tests, message):
    with pytest.raises(CrucibleError, match=message):
        checker.check_response(tests, "def f(x): return x")
