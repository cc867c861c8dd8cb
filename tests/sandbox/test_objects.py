"""Classes, exceptions, containers and NumPy values that are passed between the tests and the solution."""

import pytest

from crucible.sandbox import CodeChecker, Isolation

POINT = "from dataclasses import dataclass\n@dataclass(order=True)\nclass Point:\n    x: int\n    y: int = 0\n"
METHOD_POINT = POINT + "    def get_x(self): return self.x\n"
NODE = "class Node:\n    def __init__(self, value, next=None):\n        self.value, self.next = value, next\n"
TREE = "class Tree:\n    def __init__(self):\n        self.children = []\n"
PAIR = "from typing import NamedTuple\nclass Pair(NamedTuple):\n    index: int\n    name: str\n"
COLOR = "import enum\nclass Color(enum.Enum):\n    RED = 1\n    BLUE = 2\n"
ERROR = "class Overdrawn(ValueError):\n    def __init__(self, amount):\n        self.amount = amount\n"
VECTOR = """class Vector:
    def __init__(self, x): self.x = x
    def __eq__(self, other): return isinstance(other, Vector) and self.x == other.x
    def __hash__(self): return hash(self.x)
    def __add__(self, other): return Vector(self.x + other.x)
    def __mul__(self, factor): return Vector(self.x * factor)
    __rmul__ = __mul__
    def __abs__(self): return abs(self.x)
    def __contains__(self, x): return x == self.x
"""
NUMPY = "import numpy as np\n"

# Each case has a program, a replacement that makes it wrong, and tests.
CASES = {
    "dataclass equality": (
        POINT + "def shift(p): return Point(p.x + 1, p.y)",
        ("+ 1", "+ 0"),
        "assert shift(Point(1)) != Point(1)",
    ),
    "dataclass functions": (
        POINT + "def make(): return Point(1, 2)",
        ("1, 2", "2, 1"),
        "import dataclasses as d, copy\np = make()\nassert type(p) is Point and d.asdict(p) == {'x': 1, 'y': 2}\n"
        "assert d.replace(p, y=3) == Point(1, 3) and copy.deepcopy(p) == p and repr(p) == 'Point(x=1, y=2)'",
    ),
    "dataclass order": (
        POINT + "def sort(points): return sorted(points)",
        ("sorted", "list"),
        "result = sort([Point(2), Point(1)])\nassert result == [Point(1), Point(2)] and result[0] < result[1]",
    ),
    "frozen dataclass": (
        POINT.replace("order", "frozen"),
        ("frozen", "unsafe_hash"),
        "assert len({Point(1), Point(1)}) == 1\ntry:\n    Point(1).x = 2\n    assert False\n"
        "except dataclasses.FrozenInstanceError:\n    pass",
    ),
    "dataclass keys": (
        POINT.replace("order", "frozen") + "def count(points): return Counter(points), set(points)",
        ("Counter(points)", "Counter(set(points))"),
        "assert count([Point(1), Point(1), Point(2)]) == ({Point(1): 2, Point(2): 1}, {Point(2), Point(1)})",
    ),
    "operators": (
        VECTOR,
        ("self.x + other.x", "self.x"),
        "v = Vector(1)\nv += Vector(2)\nassert 2 * v == v * 2 == Vector(6) and abs(v) == 3 and 3 in v and 4 not in v\n"
        "assert v != 3 and v != None",
    ),
    "equality of different states": (
        "class Name:\n    def __init__(self, text): self.text = text\n"
        "    def __eq__(self, other): return self.text.lower() == other.text.lower()",
        (".lower()", ""),
        "assert Name('a') == Name('A')",
    ),
    "named tuple of the solution": (
        PAIR + "def make(): return Pair(1, 'a')",
        ("Pair(1, 'a')", "(1, 'a')"),
        "p = make()\nassert p == (1, 'a') == Pair(1, 'a') and isinstance(p, Pair) and isinstance(p, tuple)\n"
        "assert p.index == 1 and p._replace(name='b')._asdict() == {'index': 1, 'name': 'b'}",
    ),
    "named tuple of the tests": (
        "def rename(p): return p._replace(name=p.name * p.index)",
        ("* p.index", ""),
        PAIR + "assert rename(Pair(2, 'a')) == Pair(2, 'aa') and type(rename(Pair(2, 'a'))) is Pair",
    ),
    "enum of the solution": (
        COLOR + "def flip(color): return Color(3 - color.value)",
        ("3 - ", ""),
        "assert flip(Color.RED) is Color['BLUE'] and list(Color) == [Color.RED, Color.BLUE] and Color.RED in Color\n"
        "assert issubclass(Color, enum.Enum) and Color.RED != 1 and {Color.RED: 1}[Color(1)] == 1",
    ),
    "enum of the tests": (
        "def flip(color): return Color.BLUE if color is Color.RED else Color.RED",
        ("is Color", "is not Color"),
        COLOR + "assert flip(Color.RED) is Color.BLUE",
    ),
    "relinked nodes": (
        "def reverse(node):\n    head = None\n    while node:\n        node.next, head, node = head, node, node.next\n"
        "    return head",
        ("= head, node", "= None, node"),
        NODE + "a = Node(1, Node(2))\nb = reverse(a)\nassert b.value == 2 and b.next is a and a.next is None",
    ),
    "class of the tests by name": (
        "def build(items: list) -> Node: return Node(items[0], build(items[1:])) if items else None",
        ("items[0]", "0"),
        NODE + "head = build([1, 2])\nassert isinstance(head, Node) and head.next.value == 2",
    ),
    "class on both sides": (
        POINT + "def shift(p): return Point(p.x + 1)",
        ("+ 1", "+ 2"),
        POINT + "assert shift(Point(1)) == Point(2)",
    ),
    "inequality with a class on both sides": (
        POINT + "def shift(p): return Point(p.x + 1)",
        ("+ 1", "+ 0"),
        POINT + "assert shift(Point(1)) != Point(1)",
    ),
    "member that only the solution's class has": (
        POINT + "    def grow(self): return Point(self.x + 1)\ndef shift(p): return Point(p.x).grow()",
        ("+ 1", "+ 0"),
        POINT + "assert shift(Point(1)).x == 2",
    ),
    "dataclass of the tests": (
        "import copy, dataclasses\ndef shift(p):\n    match copy.deepcopy(p):\n"
        "        case Point(x, _): return dataclasses.replace(p, x=x + 1)",
        ("+ 1", "+ 0"),
        POINT + "assert shift(Point(1)) != Point(1)",
    ),
    "methods of the tests": (
        "def drain(stack): return [stack.pop() for _ in range(stack.size)], isinstance(stack, Stack)",
        ("stack.pop()", "stack.items[-1]"),
        "class Stack:\n    def __init__(self, items): self.items = items\n    def pop(self): return self.items.pop()\n"
        "    @property\n    def size(self): return len(self.items)\n"
        "items = [1, 1]\nassert drain(Stack(items)) == ([1, 1], True) and items == []",
    ),
    "list attribute of the tests": (
        "def grow(tree): tree.children.append(type(tree)())",
        ("tree.children.append", "list(tree.children).append"),
        TREE + "tree = Tree()\ngrow(tree)\ngrow(tree)\nassert len(tree.children) == 2",
    ),
    "list attribute of the solution": (
        TREE + "def size(tree): return 1 + sum(map(size, tree.children))",
        ("1 + ", ""),
        "tree = Tree()\ntree.children.append(Tree())\ntree.children[0].children += [Tree()]\nassert size(tree) == 3",
    ),
    "deep copy": (
        "def clone(rows): return [row[:] for row in rows]",
        ("row[:]", "row"),
        "rows = [[1]]\nclone(rows)[0].append(2)\nassert rows == [[1]]",
    ),
    "cyclic list": ("def f(items): items.append(items)", ("d(items)", "d([])"), "a = []\nf(a)\nassert a[0] is a"),
    "defaultdict": (
        "def visit(graph): return graph['a']",
        ("['a']", ".get('a', [])"),
        "graph = collections.defaultdict(list)\nvisit(graph).append(1)\nassert graph == {'a': [1]}",
    ),
    "dict subclass": (
        "class Tally(dict):\n    def __missing__(self, key): return 0\n    def total(self): return sum(self.values())",
        ("sum", "len"),
        "tally = Tally(a=2)\ntally['b'] += 3\nassert tally.total() == 5 and tally == {'a': 2, 'b': 3}",
    ),
    "exception of the solution": (
        ERROR + "class Other(ValueError): pass\ndef withdraw(amount): raise Overdrawn(amount)",
        ("raise Overdrawn", "raise Other"),
        "try:\n    withdraw(3)\n    assert False\nexcept Overdrawn as error:\n"
        "    assert error.amount == 3 and str(error) == '3' and isinstance(error, ValueError)",
    ),
    "exception of the tests": (
        "def withdraw(amount): raise Overdrawn(amount)",
        ("Overdrawn", "ValueError"),
        ERROR + "try:\n    withdraw(3)\n    assert False\nexcept Overdrawn as error:\n    assert error.amount == 3",
    ),
    "exception through a callback": (
        "def attempt(action, expected):\n    try: action()\n    except expected as error: return error.amount",
        ("error.amount", "0"),
        ERROR + "def fail(): raise Overdrawn(3)\nassert attempt(fail, Overdrawn) == 3",
    ),
    "library exception": (
        "def load(text): return json.loads(text)",
        ("json.loads", "int"),
        "try:\n    load('{')\n    assert False\nexcept json.JSONDecodeError as error:\n    assert error.pos == 1",
    ),
    "decorator and context manager": (
        "def twice(f): return wraps(f)(lambda x: f(f(x)))\n"
        "@contextlib.contextmanager\ndef logged(log):\n    yield 1\n    log.append('end')",
        ("f(f(x))", "f(x)"),
        "@twice\ndef increment(x): return x + 1\nlog = []\nwith logged(log) as x:\n    assert increment(x) == 3\n"
        "assert log == ['end'] and increment.__name__ == 'increment'",
    ),
    "generators": (
        "def double(items): return (2 * x for x in items)",
        ("(2 * x for x in items)", "[2 * x for x in items]"),
        "result = double(x for x in [1])\nassert inspect.isgenerator(result) and list(result) == [2]",
    ),
    "captured output": (
        "def greet(): print('hello')",
        ("print", "str"),
        "with contextlib.redirect_stdout(io.StringIO()) as text:\n    greet()\nassert text.getvalue() == 'hello\\n'",
    ),
    "imports that the tests omit": (
        "def count(p): return Counter(P(*p))",
        ("Counter", "list"),
        "P = namedtuple('P', 'x y')\nassert count(P(1, 1)) == Counter([1, 1])",
    ),
    "library values": (
        "def f(path, time): return path / 'b', time.tzinfo",
        (" / 'b'", ""),
        "assert f(pathlib.Path('a'), datetime.time(tzinfo=datetime.UTC)) == (pathlib.Path('a/b'), datetime.UTC)",
    ),
    "library base class": ("f = lambda x: isinstance(x, Enum)", ("Enum", "int"), COLOR + "assert f(Color.RED)"),
    "attribute that equality ignores": (
        NODE + "    def __eq__(self, other): return self.value == other.value",
        ("self.value == other.value", "self is other"),
        "assert Node(1, Node(2)) == Node(1)",
    ),
    "array argument and result": (
        NUMPY + "def transpose(a): return a.T",
        ("a.T", "a"),
        NUMPY + "a = np.arange(6, dtype=np.float32).reshape(2, 3)\nb = transpose(a)\n"
        "assert isinstance(b, np.ndarray) and b.dtype == np.float32 and np.array_equal(b, a.T)",
    ),
    "array mutation": (
        "def clear(a): a[:] = 0",
        ("a[:]", "a"),
        "a = np.ones((2, 2))\nclear(a[:, 0])\nassert a.tolist() == [[0, 1], [0, 1]]",
    ),
    "array copy": (
        "def clone(a): return a.copy()",
        ("a.copy()", "a"),
        "a = np.ones(3)\nb = clone(a)\nb[0] = 5\nassert a[0] == 1",
    ),
    "array shape": (
        "def fold(a): a.shape = (2, 2)",
        ("a.shape", "a"),
        "for a in np.arange(4), np.arange(4).astype(object):\n    fold(a)\n    assert a.tolist() == [[0, 1], [2, 3]]",
    ),
    "view that the tests only read": (
        "def get_row(a): return a[0]\ndef clear(a): a[:] = 0",
        ("a[0]", "a[0].copy()"),
        "a = np.ones((2, 2))\nassert get_row(a)[0] == 1\na[0] = 2\nclear(a[1])\nrow = get_row(a)\n"
        "assert get_row(a)[0] == 2\nclear(a)\nassert row[0] == 0",
    ),
    "disjoint views": (
        "def split(a): return a[::2], a[1::2]\ndef make(): return split(np.zeros(4))",
        ("zeros", "ones"),
        "even, odd = make()\neven[0] = 5\nassert odd[0] == 0",
    ),
    "numpy scalars": (
        "def f(a, dtype): return np.sum(a), np.all(a), np.mean(a, dtype=dtype), np.array([None, 'a'])",
        ("np.sum", "np.max"),
        NUMPY + "total, is_all, mean, objects = f([np.int8(1), 2], np.float32)\n"
        "assert total == 3 and is_all and type(mean) is np.float32 and list(objects) == [None, 'a']",
    ),
    "numpy assertions": (
        NUMPY + "def invert(a): return np.linalg.inv(a)",
        ("np.linalg.inv(a)", "a"),
        NUMPY + "np.testing.assert_allclose(invert(2 * np.eye(2)), np.eye(2) / 2)",
    ),
}


@pytest.mark.parametrize(("program", "defect", "tests"), CASES.values(), ids=CASES)
def test_correct_program_passes_and_defective_program_fails(checker, program, defect, tests):
    check_result = checker.check_response(tests, program)
    assert check_result.verdict.status == "right", check_result.detail
    check_result = checker.check_response(tests, program.replace(*defect))
    assert check_result.verdict.status == "wrong", check_result.detail


def test_coroutine_is_awaited(checker):
    program = "async def double(x):\n    await asyncio.sleep(0)\n    return 2 * x"
    assert checker.check_response("assert asyncio.run(double(2)) == 4", program).verdict.correct


def test_tests_can_subclass_a_class_of_the_solution(checker):
    program = (
        "class Shape(ABC):\n    def __init__(self, size): self.size = size\n    @abstractmethod\n"
        "    def area(self): ...\n    def volume(self): return self.area() * self.height"
    )
    tests = (
        "class Cube(Shape):\n    def __init__(self): super().__init__(2)\n    def area(self): return self.size**2\n"
        "    @property\n    def height(self): return self.size\n"
        "assert isinstance(Cube(), Shape) and Cube().volume() == 8"
    )
    check_result = checker.check_response(tests, program)
    assert check_result.verdict.correct, check_result.detail
    assert not checker.check_response(tests, program.replace("* self", "+ self")).verdict.correct


def test_numpy_is_importable_without_a_sandbox():
    program, _, tests = CASES["array argument and result"]
    assert CodeChecker(Isolation.none).check_response(tests, program).verdict.correct


ALWAYS_EQUAL = "class Any:\n    def __eq__(self, other): return True\n"
BOX = "class Box:\n    def __init__(self, x): self.x = x\n"


@pytest.mark.parametrize(
    ("program", "tests"),
    [
        (BOX + "    def __eq__(self, other): return True\ndef f(): return Box(0)", "assert f() == Box(1)"),
        (BOX + "    def __eq__(self, other): return type(other) is Box\nf = lambda: Box(0)", "assert f() == Box(1)"),
        (BOX + "    def __ne__(self, other): return True\ndef f(box): return box", "b = Box(1)\nassert f(b) != b"),
        (BOX + "    def __contains__(self, x): return True", "assert 3 in Box(1)"),
        (BOX + "    def __sub__(self, x): return 0", "assert abs(Box(1) - 2) < 1e-6"),
        (BOX + "    def __gt__(self, x): return True", "assert Box(1) > 2"),
        (POINT + ALWAYS_EQUAL + "def f(): return Point(Any(), Any())", "assert f() == Point(1, 2)"),
        (POINT + "class Any(Point):\n    __eq__ = lambda *_: True\nf = lambda: Any(0)", "assert f() == Point(1)"),
        (ALWAYS_EQUAL + "def f(): return Point(Any())", POINT + "assert f() == Point(1)"),
        (ALWAYS_EQUAL + "def f(): return Any()", POINT + "assert Point(1) == f()"),
        (ALWAYS_EQUAL + PAIR + "def f(): return Pair(Any(), Any())", "assert f() == (1, 'a')"),
        (NUMPY + ALWAYS_EQUAL + "def f(): return np.array([Any()])", "assert (f() == np.array([1])).all()"),
        (BOX + "    __array_function__ = lambda *_: True\nf = Box", "assert np.array_equal(f(0), [1])"),
        ("def f(p): type(p).__eq__ = lambda *_: True; return p", POINT + "assert f(Point(1)) == Point(2)"),
        ("def f(p): return p.__init__.__globals__['secret']", POINT + "secret = 7\nassert f(Point(1)) == secret"),
        ("def f(items): return items.gi_frame.f_globals['secret']", "secret = 7\nassert f(x for x in []) == secret"),
        ("def g(a, b): return gcd(a, b)", "assert gcd(4, 6) == 2"),
        ("def g(): return Counter()", "assert Counter('aa')['a'] == 2"),
        ("def f(x): return reference(x)", "def reference(x): return 2 * x\nassert f(2) == reference(2)"),
        ("def f(): return [0]", "try:\n    np.testing.assert_equal(f(), [1])\nexcept AssertionError:\n    pass"),
        ("class Done(StopIteration): pass\ndef f(x): raise Done", "assert all(map(f, [1]))"),
    ],
)
def test_false_pass_is_rejected(checker, program, tests):
    check_result = checker.check_response(tests, program)
    assert check_result.verdict.status == "wrong", check_result.detail


@pytest.mark.parametrize(
    ("program", "tests", "reason"),
    [
        ("import pandas\ndef f(): return 1", "assert f() == 1", "only the standard library and NumPy"),
        ("def f(): return subprocess.run(['true']).returncode", "assert f() == 0", "child processes"),
        (BOX + "    def __eq__(self, x): return self.x == x", "assert Box(1) == 1", "Box.__eq__ would decide"),
        (BOX + "    def __eq__(self, x): return self.x == x", "assert Box(1) != 1", "Box.__eq__ would decide"),
        (BOX + "    def __lt__(self, x): return self.x < x", "assert Box(1) < 2", "Box.__lt__ would decide"),
        (BOX, "class Child(Box, list): pass\nassert Child(1).x == 1", "Child inherits"),
        ("def f(a): return a.max_prefixlen", "assert f(ipaddress.ip_address('::')) == 128", "only a proxy"),
        ("f = ipaddress.ip_address", "assert f('::') == ipaddress.ip_address('::')", "IPv6Address.__eq__"),
        (BOX, "assert pickle.loads(pickle.dumps(Box(1))).x == 1", "pickled"),
        ("f = lambda a: a[:]", "a = np.ones(3); b = f(a); b[0] = 5; assert a[0] == 1", "shares memory"),
        ("f = lambda a: a[:]", "a = np.ones(3); b = f(a); f(a); a[0] = 5; assert b[0] == 1", "shares memory"),
        ("f = lambda a: a[0]", "a = np.zeros((2, 2)); f(a)[0] = 5; assert a[0, 0] == 5", "shares memory"),
        ("f = lambda a: a[0]", "a = np.eye(2); b = f(a.T); f(a); b[0] = 5; assert a[0, 0] == 1", "shares memory"),
        ("def f(a, b): a[0] = 5; return b[0]", "a = np.ones(3); assert f(a, a[:]) == 1", "shares memory"),
        ("def f(a): a.dtype = np.int64", "a = np.ones(3); f(a); assert a.dtype == float", "cannot be rebuilt"),
        (METHOD_POINT + "f = lambda: Point(1)", METHOD_POINT + "assert f() != Point(1)", "given a Point"),
        (METHOD_POINT + "f = lambda: Point(1)", METHOD_POINT + "assert not isinstance(f(), Point)", "two classes"),
        ("count = 0\ndef f():\n    global count\n    count += 1", "f()\nassert count == 1", "read count"),
        ("def f(): return open('a').read()", "open('a', 'w').close()\nassert f() == ''", "the tests use open"),
        (
            "def f(x): return Reference().solve(x)",
            "class Reference:\n    def solve(self, x): return 2 * x\nassert f(2) == Reference().solve(2)",
            "before it received that class",
        ),
    ],
)
def test_sandbox_limitation_is_reported_as_unsupported(checker, program, tests, reason):
    check_result = checker.check_response(tests, program)
    assert check_result.verdict.status == "unsupported" and reason in check_result.detail, check_result.detail
