"""The types that all layers share. A type that only one feature needs belongs to that feature."""

from crucible.core.calls import Call, Engine, Job
from crucible.core.compute import UNKNOWN_FLOPS_MODEL, Compute, FlopsModel, Usage
from crucible.core.errors import CrucibleError, get_by_name
from crucible.core.problems import AnswerFormat, AnswerType, CodeSpec, Game, GraderName, Problem, ProblemRef, ProofSpec
from crucible.core.prompts import ChatRole, ChatTurn, Message, MessagePart, OutputReference, Placeholder, Template
from crucible.core.replies import (
    CanonicalAnswer,
    FinishReason,
    GameState,
    Generation,
    JudgeScore,
    ModelReply,
    RedactedText,
    Reply,
    Segment,
    StepScores,
    Verdict,
    VerdictStatus,
)
from crucible.core.requests import (
    REQUEST_TYPES,
    ArithmeticRequest,
    CanonicaliseRequest,
    Capability,
    ChatRequest,
    DryRunLengths,
    GameScoreRequest,
    GameStateRequest,
    GenerateRequest,
    GradeRequest,
    JudgeRequest,
    ModelRequest,
    ProgramScoreRequest,
    RedactRequest,
    Request,
    RewardRequest,
    VisibleTestRequest,
    compute_request_key,
)
from crucible.core.strategy import TIE_TOLERANCE, UNSCORED, Choice, PolicyConfig, Strategy, Tools, leaders, vote
from crucible.core.text import compute_digest, replace_surrogates, split_steps
from crucible.core.traces import Trace
