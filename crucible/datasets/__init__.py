"""Load a study's problems from a benchmark, a user's file or a game, and select its split."""

from dataclasses import replace
from pathlib import Path

from crucible.core import AnswerFormat, CrucibleError, Problem, compute_digest
from crucible.core.answer_formats import DEFAULT_ANSWER_FORMAT
from crucible.datasets.benchmarks import is_benchmark_local, load_benchmark
from crucible.datasets.problem_files import load_problem_file
from crucible.games import generate_problems
from crucible.runtime.plan import Plan
from crucible.settings import ProblemSettings

MAX_DEVELOPMENT_PROBLEMS = 100


def load_plan_problems(plan: Plan) -> list[Problem]:
    """Load the problems of a study.

    Args:
        plan: The study's plan.

    Returns:
        The study's problems, in shuffled order.
    """
    return load_problems(plan.problems, plan.project, plan.study.answer_format)


def load_problems(
    settings: ProblemSettings, project: Path = Path(), answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT
) -> list[Problem]:
    """Load the problems that `settings` selects.

    Args:
        settings: A study's `problems` section.
        project: The directory to which the path of a problems file or a game file is relative.
        answer_format: The study's `answer_type` and `answer_pattern`.

    Returns:
        The first `settings.count` problems of the split, in shuffled order.

    Raises:
        CrucibleError: If the source is unavailable or invalid, or the split has too few problems.
    """
    return select_problems(load_all_problems(settings, project, answer_format), settings)


def load_all_problems(
    settings: ProblemSettings, project: Path = Path(), answer_format: AnswerFormat = DEFAULT_ANSWER_FORMAT
) -> list[Problem]:
    """Like `load_problems`, but return every problem of the source, unshuffled."""
    if settings.game and settings.size:
        problems = generate_problems(settings.game, settings.size, project)
    elif settings.file:
        problems = load_problem_file(
            project / settings.file,
            answer_format,
            ask_for_box=bool(settings.ask_for_box),
            ignore_columns=settings.ignore_columns or (),
        )
    else:
        problems = [_override_format(problem, answer_format) for problem in _load_benchmarks(settings)]
    if answer_format != DEFAULT_ANSWER_FORMAT and any(problem.grader != "answer" for problem in problems):
        raise CrucibleError(
            f"answer_type and answer_pattern do not apply to code, proofs or games, such as {settings.name}; got "
            f"answer_type={answer_format.answer_type!r}, answer_pattern={answer_format.pattern!r}. Remove them."
        )
    return problems


def select_problems(problems: list[Problem], settings: ProblemSettings) -> list[Problem]:
    """Shuffle `problems`, and return the first `settings.count` of the split.

    The development split, which is for tuning, is the last fifth of the shuffle, up to `MAX_DEVELOPMENT_PROBLEMS`.
    """
    # Sorting by hash gives the same order under every version of Python and NumPy.
    shuffled = sorted(problems, key=lambda problem: compute_digest([settings.shuffle_seed, problem.id]))
    test_count = len(shuffled) - min(len(shuffled) // 5, MAX_DEVELOPMENT_PROBLEMS)
    split = settings.effective_split
    available = {"test": shuffled[:test_count], "development": shuffled[test_count:], "all": shuffled}[split]
    count = settings.count or len(available)
    if count > len(available) or not available:
        hint = f" The split 'all' has {len(shuffled)}." if len(available) < len(shuffled) else ""
        raise CrucibleError(
            f"The {split} split of {settings.name} has {len(available)} problems; "
            f"problems.count requires {count or 1}.{hint}"
        )
    if split == "all" and count < len(available) and not settings.file:
        raise CrucibleError(
            f"The split 'all' requires all {len(available)} problems of {settings.name}; got problems.count={count}. "
            "Omit count, or use the split 'test'."
        )
    return available[:count]


def is_available_offline(settings: ProblemSettings, project: Path) -> bool:
    """Check whether problems can be loaded without side effects.

    Args:
        settings: A study's `problems` section.
        project: The directory to which the path of a problems file is relative.

    Returns:
        True if loading needs no download and runs no Python file of the project.
    """
    if settings.game:
        return not settings.game.endswith(".py")
    return (project / settings.file).exists() if settings.file else all(map(is_benchmark_local, settings.benchmarks))


def _load_benchmarks(settings: ProblemSettings) -> list[Problem]:
    """Load one benchmark, or several with each id prefixed by the name of its benchmark."""
    if isinstance(settings.benchmark, str):
        return load_benchmark(settings.benchmark)
    problems = [
        replace(problem, id=f"{name}/{problem.id}") for name in settings.benchmarks for problem in load_benchmark(name)
    ]
    graders = {
        "rated proof" if problem.proof_spec and problem.proof_spec.rated_proof else problem.grader
        for problem in problems
    }
    if len(graders) > 1:
        raise CrucibleError(
            f"{settings.name} are graded in different ways ({', '.join(sorted(graders))}); "
            "all of problems.benchmark must have the same grader."
        )
    return problems


def _override_format(problem: Problem, study_format: AnswerFormat) -> Problem:
    answer_type = study_format.answer_type or problem.answer_format.answer_type
    answer_format = AnswerFormat(answer_type, problem.answer_format.choices, study_format.pattern)
    return replace(problem, answer_format=answer_format)
