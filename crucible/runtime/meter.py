"""The cost of calls. It follows from their replies alone, so live and replayed runs cost the same.

A call becomes a `Charge`. Both a run's total and the costs of a pool's subsets are sums of charges.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from crucible.core import Compute, FlopsModel, Generation, Reply, Segment, Trace, Usage

CostRole = Literal["policy", "verifier"]


class Prefill(NamedTuple):
    """One segment of a prompt. In a run, each model pays for each distinct `prefix` once."""

    prefix: tuple[str, str]
    """The model's id and the segment's prefix hash."""
    tokens: int
    flops: int


class Charge(NamedTuple):
    """The itemised cost of one call."""

    role: CostRole
    subject: tuple[str, ...]
    """For a generation, its own key. For any other call, the keys of the trace that it reads."""
    flops: int
    """What the call costs however much is cached: decoding, or the fixed price of a program."""
    completion_tokens: int = 0
    prefills: tuple[Prefill, ...] = ()
    output_prefix: tuple[str, str] | None = None
    """The prefix that a generation leaves in the cache."""


class PoolCharge(NamedTuple):
    """A cost that a subset of a pool pays once if it has any of the `sharers` samples that cause it."""

    role: CostRole
    sample: int | None
    """The index of the sample, for a policy's cost that no other sample can share."""
    sharers: int
    tokens: int
    """Generated tokens and, for a verifier, uncached prompt tokens."""
    flops: int
    flops_submitted: int


@lru_cache(maxsize=2**16)
def _itemise_prompt(
    model_id: str, flops_model: FlopsModel, prompt: tuple[Segment, ...]
) -> tuple[tuple[Prefill, ...], int]:
    """Return the prefill of each segment of `prompt`, and its total length in tokens."""
    prefills, position = [], 0
    for prefix_hash, tokens in prompt:
        prefills.append(Prefill((model_id, prefix_hash), tokens, flops_model.compute_flops(position, tokens)))
        position += tokens
    return tuple(prefills), position


def itemise_model_call(
    role: CostRole, subject: tuple[str, ...], model_id: str, flops_model: FlopsModel, reply: Reply
) -> Charge:
    """Return the charge for `reply`, whose field `prompt` lists the segments that the model `model_id` read."""
    prefills, position = _itemise_prompt(model_id, flops_model, vars(reply)["prompt"])
    if not isinstance(reply, Generation):
        return Charge(role, subject, 0, 0, prefills)
    prefix_hash, tokens = reply.output
    flops = flops_model.compute_flops(position, tokens) + 2 * flops_model.lm_head_macs * tokens
    return Charge(role, subject, flops, tokens, prefills, (model_id, prefix_hash))


def _iter_uncached_prefills(charges: Iterable[Charge]) -> Iterator[tuple[CostRole, Prefill]]:
    """Yield each prefill whose prefix no earlier one of `charges` read or generated."""
    cached: set[tuple[str, str] | None] = set()
    for charge in charges:
        for prefill in charge.prefills:
            if prefill.prefix not in cached:
                cached.add(prefill.prefix)
                yield charge.role, prefill
        cached.add(charge.output_prefix)


def _compute_submitted_flops(charges: Sequence[Charge]) -> int:
    return sum(charge.flops for charge in charges) + sum(
        prefill.flops for charge in charges for prefill in charge.prefills
    )


def sum_charges(charges: Sequence[Charge]) -> Compute:
    """Return the total of a run's `charges`, which must be in the order of its calls."""
    uncached_prefills = list(_iter_uncached_prefills(charges))

    def sum_role(role: CostRole) -> Usage:
        own = [charge for charge in charges if charge.role == role]
        uncached = [prefill for payer, prefill in uncached_prefills if payer == role]
        return Usage(
            calls=len(own),
            prompt_tokens=sum(prefill.tokens for charge in own for prefill in charge.prefills),
            uncached_prompt_tokens=sum(prefill.tokens for prefill in uncached),
            completion_tokens=sum(charge.completion_tokens for charge in own),
            flops=sum(charge.flops for charge in own) + sum(prefill.flops for prefill in uncached),
            flops_submitted=_compute_submitted_flops(own),
        )

    return Compute(sum_role("policy"), sum_role("verifier"))


def itemise_pool(charges: Sequence[Charge], samples: Sequence[Trace]) -> Iterator[PoolCharge]:
    """Attribute the `charges` of one run to its independent `samples`, so that any subset's cost can be computed."""
    sample_indexes = {key: index for index, sample in enumerate(samples) for key in sample.keys}
    charges_by_sample: list[list[Charge]] = [[] for _ in samples]
    for charge in charges:
        if charge.subject:
            charges_by_sample[sample_indexes[charge.subject[-1]]].append(charge)
        else:
            # A call about the empty trace, such as a game's first state, serves every sample.
            yield PoolCharge(charge.role, None, len(samples), 0, charge.flops, charge.flops)
    sharers: Counter[tuple[CostRole, Prefill]] = Counter()
    for index, sample_charges in enumerate(charges_by_sample):
        sharers.update(_iter_uncached_prefills(sample_charges))
        for role in ("policy", "verifier"):
            if own := [charge for charge in sample_charges if charge.role == role]:
                tokens, flops = sum(c.completion_tokens for c in own), sum(c.flops for c in own)
                yield PoolCharge(
                    role, index if role == "policy" else None, 1, tokens, flops, _compute_submitted_flops(own)
                )
    for (role, prefill), count in sharers.items():
        yield PoolCharge(role, None, count, prefill.tokens if role == "verifier" else 0, prefill.flops, 0)
