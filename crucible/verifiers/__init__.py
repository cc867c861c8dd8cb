"""The table of verifiers, and the parser of a verifier's section in params.yaml."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from crucible.verifiers.base import Verifier
from crucible.verifiers.judge import JudgeVerifier
from crucible.verifiers.programs import ArithmeticVerifier, GameChecker, VisibleTestVerifier
from crucible.verifiers.reward_model import RewardVerifier

VERIFIERS: dict[str, type[Verifier]] = {
    "judge": JudgeVerifier,
    "prm": RewardVerifier,
    "arithmetic": ArithmeticVerifier,
    "visible_test": VisibleTestVerifier,
    "checker": GameChecker,
}
"""A section selects one by its field `kind` or `program`. With neither, a prompt selects `judge`, or else `prm`."""


def _parse_verifier(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    field = "kind" if "kind" in section else "program"
    if field not in section:
        return VERIFIERS["prm" if section.keys() <= RewardVerifier.model_fields.keys() else "judge"].model_validate(
            section
        )
    choices = [name for name, verifier_type in VERIFIERS.items() if field in verifier_type.model_fields]
    if section[field] not in choices:
        expected = f"one of {', '.join(choices)}" if choices else "a verifier in VERIFIERS that has this field"
        raise ValueError(f"{field} is {section[field]!r}; expected {expected}")
    return VERIFIERS[section[field]].model_validate(section)


VerifierSettings = Annotated[SerializeAsAny[Verifier], BeforeValidator(_parse_verifier)]
