"""Compute the terms, regrets and payback of the frontier's domains from their studies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import pandas as pd

from crucible.analysis.differences import select_series
from crucible.analysis.frontier import (
    BEST_OF_N,
    BIGGER_MODEL,
    CHOICES,
    STEP_SEARCH,
    VOTING,
    FrontierTerms,
    estimate_pool_terms,
    estimate_terms,
)
from crucible.analysis.intervals import select_largest_pools
from crucible.core import CrucibleError
from crucible.settings import Params
from crucible.settings.frontier import Domain, Frontier
from crucible.studies.study import Provenance, ReplayedStudy
from support.payback import Payback, estimate_payback
from support.regret import compute_regrets, select_within_budget, tabulate_accuracies
from support.study_tables import build_debate_table

STEP_SEARCH_STRATEGIES = ("beam", "mcts")
TRAINING_FLOPS_PER_WEIGHT_TOKEN = 6
"""Two in the forward pass, and four in the backward pass."""


@dataclass(frozen=True)
class RecordedDomain:
    """A domain with its studies, which may be incomplete."""

    domain: Domain
    design: Frontier
    study: ReplayedStudy
    bigger: ReplayedStudy | None

    @cached_property
    def pilot(self) -> list[str]:
        """The ids of the pilot's problems. It is empty until all of them are recorded."""
        problems = self.study.leading_complete_problems[: self.design.pilot]
        return problems if len(problems) == self.design.pilot else []

    @cached_property
    def terms(self) -> FrontierTerms | None:
        study, verifier, analysis = self.study, self.domain.verifier, self.study.plan.params.analysis
        if not self.pilot:
            return None
        if verifier in study.pools:
            return estimate_pool_terms(study.pools, study.sampling_runs, verifier, "flops", analysis, self.pilot)
        samples = study.get_samples()
        return estimate_terms(samples[samples["problem"].isin(self.pilot)], *self._tabulate_debates(), analysis)

    @cached_property
    def series(self) -> dict[str, pd.DataFrame]:
        """The runs of each available choice, at every budget. It is empty until both studies are complete."""
        if not (self.bigger and self.bigger.is_complete and self.study.is_complete):
            return {}
        runs = select_largest_pools(self.study.sampling_runs)
        series = {
            BIGGER_MODEL: select_largest_pools(select_series(self.bigger.sampling_runs, "majority")).query("n == 1"),
            VOTING: select_series(runs, "majority"),
            BEST_OF_N: select_series(runs, "best_of_n", self.domain.verifier),
            STEP_SEARCH: self.study.get_search_runs(STEP_SEARCH_STRATEGIES),
        }
        return {choice: choice_runs for choice, choice_runs in series.items() if len(choice_runs)}

    @cached_property
    def choices(self) -> dict[str, pd.DataFrame]:
        """The runs of each choice at its most expensive arm within the domain's budget."""
        if not (self.series and self.pilot):
            return {}
        return select_within_budget(self.series, self.pilot, self.domain.budget or 0)

    @cached_property
    def regrets(self) -> pd.Series | None:
        """None unless all four choices fit the budget, with `design.scored` problems outside the pilot."""
        table = tabulate_accuracies(self.choices)
        if len(self.choices) < len(CHOICES) or len(table) < self.design.pilot + self.design.scored or not self.terms:
            return None
        return compute_regrets(table, self.pilot, self.terms.predicted_choice)

    @property
    def payback(self) -> Payback | None:
        if not (self.bigger and self.series):
            return None
        searches = (runs for choice, runs in self.series.items() if choice != BIGGER_MODEL)
        small_series = [series for runs in searches for _, series in runs.groupby("strategy")]
        extra_flops = self._compute_training_flops(self.bigger) - self._compute_training_flops(self.study)
        return estimate_payback(small_series, self.series[BIGGER_MODEL], extra_flops, self.study.plan.params.analysis)

    @property
    def evidence(self) -> list[Provenance]:
        return [study.evidence() for study in (self.study, self.bigger) if study]

    def _compute_training_flops(self, study: ReplayedStudy) -> float:
        name = study.plan.study.policy.model
        if name not in self.design.training_tokens:
            raise CrucibleError(
                f"frontier.training_tokens must have the model {name}; got {[*self.design.training_tokens]}."
            )
        flops_model = study.manifest.models[study.plan.models[name].id]
        weight_count = flops_model.layer_macs + flops_model.lm_head_macs
        return TRAINING_FLOPS_PER_WEIGHT_TOKEN * weight_count * self.design.training_tokens[name]

    def _tabulate_debates(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the pilot's arguments with the scores of their cruxes, and the costs for `estimate_terms`."""
        verifiers = {arm.strategy: arm.verifier for arm in self.study.plan.study.arms}
        if "two_traces" not in verifiers or verifiers.get("crux") != self.domain.verifier:
            raise CrucibleError(
                f"The study {self.domain.study} must have a pool, or the arms crux and two_traces, with the verifier "
                f"{self.domain.verifier}; it has neither."
            )
        debates = self.study.get_table(build_debate_table)
        judged = debates[debates["problem"].isin(self.pilot)]
        single = select_largest_pools(select_series(self.study.sampling_runs, "majority")).query("n == 1")
        costs = {
            "generate": single.groupby("problem")["flops"].mean(),
            "judge": judged.groupby("problem")["judge"].mean(),
        }
        return judged, pd.DataFrame(costs).dropna()


def open_domains(params: Params, open_study: Callable[[str, Params], ReplayedStudy]) -> dict[str, RecordedDomain]:
    """Return the domains of `params.frontier` by name, calling `open_study` once for each of their studies."""
    if (design := params.frontier) is None:
        raise CrucibleError("params.yaml must have the section frontier, and has none.")
    get_study = cache(lambda name: open_study(name, params))
    return {
        name: RecordedDomain(
            domain, design, get_study(domain.study), get_study(domain.bigger) if domain.bigger else None
        )
        for name, domain in design.domains.items()
    }


def collect_regrets(domains: Mapping[str, RecordedDomain]) -> pd.DataFrame:
    """Return one row of regrets for each of `domains` that is scored."""
    regrets = {name: recorded.regrets for name, recorded in domains.items() if recorded.regrets is not None}
    return pd.DataFrame(regrets).T


def collect_complete_regrets(domains: Mapping[str, RecordedDomain]) -> pd.DataFrame | None:
    """Return the regrets once enough domains are scored, or else None.

    Every domain that has a budget must be completely recorded, so that an unfavourable one cannot be omitted.
    """
    budgeted = [recorded for recorded in domains.values() if recorded.domain.budget]
    studies = [study for recorded in budgeted for study in (recorded.study, recorded.bigger)]
    if not budgeted or not all(study and study.is_complete for study in studies):
        return None
    regrets = collect_regrets(domains)
    return regrets if len(regrets) >= budgeted[0].design.fewest_domains else None
