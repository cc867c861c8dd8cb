"""Reject the arms that an engine cannot serve. A dry run finds what each needs, so users' strategies are covered."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from crucible.cassettes.manifest import ManifestProblem
from crucible.core import (
    UNKNOWN_FLOPS_MODEL,
    Capability,
    CrucibleError,
    DryRunLengths,
    ModelRequest,
    Reply,
    Request,
    Segment,
)
from crucible.runtime.plan import Plan
from crucible.runtime.scheduler import execute_runs
from crucible.settings import Arm, Model

_PLACEHOLDER_PROBLEM = ManifestProblem(id="any", digest="any", reference="any")


def require_capabilities(plan: Plan, unsupported: Mapping[Model, Mapping[Capability, str]]) -> None:
    """Raise if an arm of `plan` needs a capability that is `unsupported` (with its reason) by a model's engine."""
    arms_by_reason: dict[str, list[str]] = defaultdict(list)
    for arm in plan.study.arms if any(unsupported.values()) else ():
        required = _find_required_capabilities(plan, arm)
        for model, reasons in unsupported.items():
            for capability, reason in reasons.items():
                if (model.id, model.precision_key, capability) in required:
                    arms_by_reason[f"{model.name}: {reason}"].append(arm.name)
    if arms_by_reason:
        errors = (f"{', '.join(arms)} cannot run on {reason}." for reason, arms in arms_by_reason.items())
        raise CrucibleError(f"{' '.join(errors)} Remove those arms or change the engine. Nothing was recorded.")


def _find_required_capabilities(plan: Plan, arm: Arm) -> set[tuple[str, str, Capability]]:
    """Return each capability with the id and precision of the model that must have it."""
    required: set[tuple[str, str, Capability]] = set()
    lengths = DryRunLengths(plan.study.policy.separator, plan.study.policy.max_tokens)

    def get_reply(request: Request) -> Reply:
        if isinstance(request, ModelRequest):
            required.update((request.model_id, request.precision, name) for name in request.required_capabilities)
        return request.build_dry_run_reply(lengths, [Segment(key, 1) for key in getattr(request, "trace", ())])

    runs = replace(plan, shard=None).iter_runs([_PLACEHOLDER_PROBLEM], defaultdict(lambda: UNKNOWN_FLOPS_MODEL), [arm])
    next(execute_runs(runs, get_reply))
    return required
