"""The table of public benchmarks."""

from functools import partial
from importlib.util import find_spec

from crucible.core import Problem, get_by_name
from crucible.datasets.code import parse_humaneval, parse_mbpp
from crucible.datasets.elements import load_atomic_numbers
from crucible.datasets.parsers import parse_aime, parse_aqua, parse_gsm8k, parse_math500, parse_mmlu_stem, parse_svamp
from crucible.datasets.proofs import load_proofbench, parse_rated_proofs
from crucible.datasets.sources import PinnedFile, ProblemSource, UnpinnedSource

_GITHUB = "https://raw.githubusercontent.com"
_QWEN_MATH = f"{_GITHUB}/QwenLM/Qwen2.5-Math/a45202bd16f1ec06f433442dc1152d0074773465/evaluation/data"
_RATED_PROOFS = f"{_GITHUB}/deepseek-ai/DeepSeek-Math-V2/665c840782baf7faae8a8b244ea313f3cfcc346f/outputs"

BENCHMARKS: dict[str, ProblemSource | tuple[ProblemSource, ...]] = {
    "svamp": PinnedFile(
        file="svamp.json",
        url=f"{_GITHUB}/arkilpatel/SVAMP/689d7ccac74b9983a2ac7cc3b264f441b99e7c53/SVAMP.json",
        sha256="5be77703a6d891ae476d7c082787ad361392aa02453b132516cdd5f4e7934e3e",
        parse=parse_svamp,
    ),
    "math500": PinnedFile(
        file="math500.jsonl",
        url=f"{_GITHUB}/PRIME-RL/ImplicitPRM/c04417559fdbd59738187c613c6c31821e964431/eval/testset/MATH500.jsonl",
        sha256="35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132",
        parse=parse_math500,
    ),
    "gsm8k": PinnedFile(
        file="gsm8k_test.jsonl",
        url=f"{_GITHUB}/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/"
        "grade_school_math/data/test.jsonl",
        sha256="3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
        parse=parse_gsm8k,
    ),
    "aime24": PinnedFile(
        file="aime24.jsonl",
        url=f"{_QWEN_MATH}/aime24/test.jsonl",
        sha256="af2b8bd2aa911b6333ad0df32f3ca05c7ae8ed10f1731f4372c8ae26990bf7ac",
        parse=partial(parse_aime, "aime24"),
    ),
    "aime25": PinnedFile(
        file="aime25.jsonl",
        url=f"{_GITHUB}/Zhuofeng-Li/math-evaluation-harness/ba004e3d9d6b74521cbad30a6c3dce3bd80aa427/"
        "data/aime25/test.jsonl",
        sha256="5ee6e9fb9b8c0408c8e3591709b6927063abf73ed238c029167a7eff7376cca0",
        parse=partial(parse_aime, "aime25"),
    ),
    "aqua": PinnedFile(
        file="aqua.jsonl",
        url=f"{_QWEN_MATH}/aqua/test.jsonl",
        sha256="de41581881ef95c5588c44ddc701c77fd480839241dd422a0d181262af24520c",
        parse=parse_aqua,
    ),
    "mmlu_stem": PinnedFile(
        file="mmlu_stem.jsonl",
        url=f"{_QWEN_MATH}/mmlu_stem/test.jsonl",
        sha256="fd7c16f96067d285638abb5aaef9cd8a063b11454e14cb64df93141a58691478",
        parse=parse_mmlu_stem,
    ),
    "mbpp": PinnedFile(
        file="mbpp_sanitized.json",
        url=f"{_GITHUB}/patdfb/TPC-EES/30c8c572bfcd0fc5fa537210710d7fde134e4868/mbpp/sanitized-mbpp.json",
        sha256="7fec016546acaee11dbe14f9f0bb670e59f41919f7b522a59fba34871da78551",
        parse=parse_mbpp,
    ),
    "humaneval": PinnedFile(
        file="HumanEval.jsonl.gz",
        url=f"{_GITHUB}/openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz",
        sha256="b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef",
        parse=parse_humaneval,
    ),
    "imo_proof": PinnedFile(
        file="imo_proofbench_v2.csv",
        url=f"{_GITHUB}/google-deepmind/superhuman/a02069ef66dbae4c5b0713ba0dc144a35375558f/imobench/proofbench_v2.csv",
        sha256="aa8b813dbd4068137e3d165e5da228f6e0e1cc85a91c37883e1791b954e43af0",
    ),
    "imo_proof_rated": (
        PinnedFile(
            file="IMO-ProofBench-Basic.jsonl",
            url=f"{_RATED_PROOFS}/IMO-ProofBench-Basic.jsonl",
            sha256="5b4aed424323494a495ce55c50e686431c03ae5ac511ea638273a3f20bdde716",
            parse=parse_rated_proofs,
        ),
        PinnedFile(
            file="IMO-ProofBench-Advanced.jsonl",
            url=f"{_RATED_PROOFS}/IMO-ProofBench-Advanced.jsonl",
            sha256="7c2717bb07569b632d7b22facef40989a6e4acc7dfab8411d66a8cd642576cb6",
            parse=parse_rated_proofs,
        ),
    ),
    "proofbench": UnpinnedSource(load_proofbench),
    "elements": UnpinnedSource(load_atomic_numbers, is_local=lambda: find_spec("periodictable") is not None),
}
"""The source of each value of `problems.benchmark`. The problems of a tuple of sources are concatenated."""


def load_benchmark(name: str) -> list[Problem]:
    """Load a benchmark, and download its files if they are not local.

    Args:
        name: A key of `BENCHMARKS`.

    Returns:
        All of the benchmark's problems, in file order.

    Raises:
        CrucibleError: If `name` is unknown, or a file is unavailable or has the wrong hash.
    """
    return [problem for source in _get_sources(name) for problem in source.load_problems(name)]


def is_benchmark_local(name: str) -> bool:
    """Return whether `name` is a known benchmark that loads with no download."""
    return name in BENCHMARKS and all(source.is_local() for source in _get_sources(name))


def _get_sources(name: str) -> tuple[ProblemSource, ...]:
    entry = get_by_name("benchmark", name, dict(sorted(BENCHMARKS.items())))
    return entry if isinstance(entry, tuple) else (entry,)
