"""params.yaml, validated: every model, study, claim and analysis setting."""

from crucible.settings.analysis import Analysis, Claim, ClaimSide, Coverage
from crucible.settings.models import Model
from crucible.settings.params import Params, load_params, validate_params
from crucible.settings.problems import ProblemSettings
from crucible.settings.studies import Arm, Policy, ProofJudge, Study
