"""The table of built-in strategies. Strategies import only the core and each other."""

from dataclasses import dataclass, replace

from crucible.core import Strategy
from crucible.strategies.harnesses import HARNESSES
from crucible.strategies.harnesses.proof_judge import rate_proof
from crucible.strategies.search.adaptive import adaptive
from crucible.strategies.search.beam import beam
from crucible.strategies.search.best_of_n import best_of_n
from crucible.strategies.search.debate import crux, two_traces
from crucible.strategies.search.dvts import dvts
from crucible.strategies.search.majority import majority
from crucible.strategies.search.mcts import mcts
from crucible.strategies.search.oracle import oracle
from crucible.strategies.search.particles import particles
from crucible.strategies.search.restart_probe import restart_probe
from crucible.strategies.search.weighted import weighted


@dataclass(frozen=True)
class StrategySpec:
    """A strategy's function, and the properties that validation, analysis and reports read."""

    function: Strategy | None = None
    """None for a user's strategy, whose function the study's `Plan` holds."""
    needs_verifier: bool = False
    is_pool: bool = False
    """It takes all `n` samples independently, so that smaller budgets are computed from subsets of one run."""
    is_privileged: bool = False
    """It may read the reference, so reports show it as a ceiling and never as a competitor."""
    is_probe: bool = False
    """It chooses no answer, so it has no accuracy."""
    is_harness: bool = False
    """Its budget is a number of generated tokens, and its `Choice.details` is a `Trajectory`."""
    supports_moves: bool = True
    """It works with a policy that chooses among a game's legal actions."""
    supports_proofs: bool = False


_HARNESS = StrategySpec(is_harness=True, supports_moves=False, supports_proofs=True)

STRATEGIES: dict[str, StrategySpec] = {
    "majority": StrategySpec(majority, is_pool=True),
    "best_of_n": StrategySpec(best_of_n, needs_verifier=True, is_pool=True),
    "weighted": StrategySpec(weighted, needs_verifier=True, is_pool=True),
    "adaptive": StrategySpec(adaptive),
    "beam": StrategySpec(beam, needs_verifier=True),
    "dvts": StrategySpec(dvts, needs_verifier=True),
    "particles": StrategySpec(particles, needs_verifier=True),
    "mcts": StrategySpec(mcts, needs_verifier=True),
    "crux": StrategySpec(crux, needs_verifier=True),
    "two_traces": StrategySpec(two_traces, needs_verifier=True),
    "oracle": StrategySpec(oracle, is_pool=True, is_privileged=True),
    "restart_probe": StrategySpec(restart_probe, is_probe=True, supports_moves=False),
    **{name: replace(_HARNESS, function=arm, is_privileged=arm.privileged) for name, arm in HARNESSES.items()},
    "rate_proof": StrategySpec(rate_proof, is_privileged=True, is_probe=True, supports_proofs=True),
}
_CUSTOM = StrategySpec(supports_proofs=True)


def get_strategy_spec(name: str) -> StrategySpec:
    """Return the spec of the built-in strategy `name`. Any other name is a user's strategy, which has no privilege."""
    return STRATEGIES.get(name, _CUSTOM)


def select_strategies(**properties: bool) -> list[str]:
    """Return the names of the built-in strategies whose spec has all `properties`, such as `is_privileged=True`."""
    return [name for name, spec in STRATEGIES.items() if properties.items() <= vars(spec).items()]
