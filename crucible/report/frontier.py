"""Format the frontier's two terms as text."""

import math

from crucible.analysis.bootstrap import Estimate
from crucible.analysis.frontier import FrontierTerms
from crucible.report import wording


def format_bits(estimate: Estimate) -> str:
    if math.isnan(estimate.value):
        return "unknown"
    value, low, high = ("any" if math.isinf(bits) else f"{wording.round_stably(bits, 1):.1f}" for bits in estimate)
    return f"{value} ({low} to {high})"


def format_residual_search(terms: FrontierTerms) -> str:
    prefix = "\N{GREATER-THAN OR EQUAL TO} " if terms.unsolved_count else ""
    return prefix + format_bits(terms.residual_search)


def describe_terms(terms: FrontierTerms) -> str:
    """Return one sentence for each of the two `terms`, and one for the choice that they predict."""
    search = (
        f"Residual search {format_residual_search(terms)} bits: of {terms.problem_count} problems, "
        f"{terms.unsolved_count} had no right answer in {wording.format_count(terms.samples_per_problem)} draws."
    )
    advantage = "Verification advantage unknown: it takes a verifier with a known cost, and right and wrong samples."
    if not math.isnan(terms.verification_advantage.value):
        ratio = f"{float(f'{terms.cost_ratio:.2g}'):,.10g}"
        advantage = (
            f"Verification advantage {format_bits(terms.verification_advantage)} bits: an AUROC of "
            f"{wording.round_stably(terms.auroc, 2):.2f}, and a draw costs {ratio} times a judgement."
        )
    return f"{search} {advantage} The rule picks: {terms.predicted_choice}."
