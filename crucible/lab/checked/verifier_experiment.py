"""A vote weighted by a judge, against a plain vote: on the same samples, then at the same FLOPs.

Standard input has a run for each problem and seed, replayed from the paper's cassette.
A sample is [answer, is right, judge's score], and the answer -1 abstains.
"""

import json
import math
import random
from collections import defaultdict
from itertools import combinations, pairwise
from statistics import fmean, quantiles

BUDGETS, RESAMPLES = (1, 2, 4, 8), 2000


def vote(samples: list, weighted: bool) -> float:
    """The chance of being right, with ties split evenly among answers."""
    totals: dict[int, float] = defaultdict(float)
    marks = defaultdict(list)
    for answer, right, score in samples:
        if answer >= 0 and not (weighted and score is None):
            totals[answer] += score if weighted else 1
            marks[answer].append(right)
    best = max(totals.values(), default=0)
    tied = [a for a in totals if math.isclose(totals[a], best, rel_tol=1e-12)]
    return fmean(fmean(marks[a]) for a in tied) if tied else 0.0


def measure(run: dict) -> dict[str, float]:
    found = {"vote 8": vote(run["judged"], False), "vote 32": vote(run["plain"], False)}
    for n in BUDGETS:
        subsets = combinations(run["judged"], n)
        found[f"weighted {n}"] = fmean(vote(list(some), True) for some in subsets)
    return found | {f"{arm} flops": cost for arm, cost in run["flops"].items()}


def mean(rows: list[dict]) -> dict[str, float]:
    return {name: fmean([row[name] for row in rows]) for name in rows[0]}


def matched(means: dict[str, float]) -> float:
    """The weighted vote at the cost of a vote of 32, interpolated in log FLOPs."""
    cost = math.log(means["vote 32 flops"])
    line = [(math.log(means[f"weighted {n} flops"]), means[f"weighted {n}"]) for n in BUDGETS]
    for (left, low), (right, high) in pairwise(line):
        if left <= cost <= right:
            return low + (high - low) * (cost - left) / (right - left)
    raise ValueError("that cost lies outside the recorded budgets")


def gains(means: dict[str, float]) -> dict[str, float]:
    same = means["weighted 8"] - means["vote 8"]
    return {"same": same, "matched": matched(means) - means["vote 32"]}


# Seeds repeat a problem, so they are averaged first, and problems are resampled.
by_problem = defaultdict(list)
for run in json.loads(input()):
    by_problem[run["problem"]].append(measure(run))
problems = [mean(runs) for runs in by_problem.values()]
means, chance = mean(problems), random.Random(0)
resampled = [gains(mean(chance.choices(problems, k=len(problems)))) for _ in range(RESAMPLES)]

shares = {"vote_8": means["vote 8"], "weighted_8": means["weighted 8"]}
shares |= {"vote_32": means["vote 32"], "weighted_matched": matched(means)}
for name, gain in gains(means).items():
    low, *_, high = quantiles([each[name] for each in resampled], n=40)
    shares |= {f"{name}_gain": gain, f"{name}_low": low, f"{name}_high": high}
result = {"problems": len(problems), "price": means["weighted 8 flops"] / means["vote 8 flops"]}
result |= {name: 100 * share for name, share in shares.items()}
print(json.dumps({name: round(value, 2) for name, value in result.items()}, indent=1))
