"""One head of width 2 against two heads of width 1. An error is the worst over a task's inputs."""

import json
import math
import random
from collections.abc import Callable
from fractions import Fraction
from itertools import product

SHARP, STEPS = 10, 12000


def softmax(scores: list) -> list[float]:
    powers = [math.exp(score - max(scores)) for score in scores]
    return [power / sum(powers) for power in powers]


def search(error: Callable, size: int) -> float:
    """Hill climbing. It can show that an error is reachable, and never that it is not."""
    chance = random.Random(0)
    best = [chance.gauss(0, 1) for _ in range(size)]
    least = error(best)
    for _ in range(STEPS):
        step = 10 ** chance.uniform(-3, 0.5)
        tried = [value + chance.gauss(0, step) * (chance.random() < 0.5) for value in best]
        if (found := error(tried)) < least:
            best, least = tried, found
    return least


# ROUTING. Give the first number of token 1 and the second number of token 2.
X, Y = (1, 0), (0, 1)
ROUTING = {(a, b): (a[0], b[1]) for a, b in [(X, X), (Y, Y), (X, Y)]}
CONTROL = {(a, b): a for a, b in ROUTING}  # Both numbers from token 1.


def miss(task: dict, layer: Callable) -> float:
    pairs = (zip(layer(*tokens), task[tokens], strict=True) for tokens in task)
    return max(abs(got - wanted) for pair in pairs for got, wanted in pair)


def one_head(task: dict, w: list) -> float:
    """Any one head gives p g(a) + (1 - p) g(b), where g is its value and output maps."""
    g, (p, q) = {X: w[0:2], Y: w[2:4]}, softmax([w[4], 0])
    return miss(task, lambda a, b: [p * g[a][i] + q * g[b][i] for i in (0, 1)])


def two_heads(a: tuple, b: tuple) -> list[float]:
    weights = softmax([SHARP, 0]), softmax([0, SHARP])
    return [p * a[i] + q * b[i] for i, (p, q) in enumerate(weights)]


def routing_floor(task: dict) -> Fraction:
    """Add up the two numbers of each output. Whatever g and p are,
    sum(X, Y) = p sum(X, X) + (1 - p) sum(Y, Y). An error of e moves each sum by at most 2e,
    so the targets may break that identity by at most 4e. The break is linear in p."""
    xx, yy, xy = (sum(task[tokens]) for tokens in [(X, X), (Y, Y), (X, Y)])
    return Fraction(max(0, min(xy - p * xx - (1 - p) * yy for p in (0, 1))), 4)


# LOOKUP. One of three tokens holds a unit vector, and the others zero. Copy the token asked for.
def lookup(heads: list) -> float:
    """A head is its scores, by query and token, and its 2 x 2 map from content to output."""
    worst = 0.0
    for asked in range(3):
        weights = [softmax(scores[asked]) for scores, _ in heads]
        for full in range(3):
            maps = [[p[full] * x for x in m] for p, (_, m) in zip(weights, heads, strict=True)]
            a, b, c, d = map(sum, zip(*maps, strict=True))
            a, d = a - (asked == full), d - (asked == full)
            # The largest singular value: the worst distance over every unit vector.
            worst = max(worst, (math.hypot(a + d, b - c) + math.hypot(a - d, b + c)) / 2)
    return worst


def narrow(w: list) -> tuple:
    queries, keys, into, out = w[0:3], w[3:6], w[6:8], w[8:10]
    return [[q * k for k in keys] for q in queries], [o * i for o in out for i in into]


def lookup_floor(tokens: int) -> Fraction:
    """Take a content that head 2's one-number value maps to 0, so that head 1 acts alone.
    If it can never put some token strictly first, then asking for that token gives it weight p
    and a rival p' >= p. With gain t, we need 1 - e <= p t <= p' t <= e, and so e >= 1/2.
    Only the order of one-number keys and the query's sign matter, so all cases are tried."""
    for keys in product(range(tokens), repeat=tokens):
        rows = ([sign * key for key in keys] for sign in (-1, 0, 1))
        if len({row.index(max(row)) for row in rows if row.count(max(row)) == 1}) == tokens:
            return Fraction(0)
    return Fraction(1, 2)


# Keys and queries of width 2, a third of a turn apart.
wide = [[SHARP * math.cos(2 * math.pi * (i - j) / 3) for i in range(3)] for j in range(3)]
even = [narrow([0] * 6 + [1, 0, 1.5, 0]), narrow([0] * 6 + [0, 1, 0, 1.5])]
result = {
    "routing_floor": float(routing_floor(ROUTING)),
    "routing_one_head": one_head(ROUTING, [1.25, 0.25, 0.25, 1.25, 0]),
    "routing_search": search(lambda w: one_head(ROUTING, w), 5),
    "routing_two_heads": miss(ROUTING, two_heads),
    "control_search": search(lambda w: one_head(CONTROL, w), 5),
    "lookup_floor": float(lookup_floor(3)),
    "lookup_two_heads": lookup(even),
    "lookup_search": search(lambda w: lookup([narrow(w[:10]), narrow(w[10:])]), 20),
    "lookup_one_head": lookup([(wide, [1, 0, 0, 1])]),
}
print(json.dumps({name: round(value, 7) for name, value in result.items()}, indent=1))
