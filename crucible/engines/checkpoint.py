"""Load a model's configuration, tokeniser and weights at its pinned revision."""

import hashlib
from pathlib import Path
from typing import Any

import torch
import transformers

from crucible.core import CrucibleError, FlopsModel, compute_digest
from crucible.engines.prompts import PromptRenderer
from crucible.engines.reward_heads import build_reward_model_class
from crucible.settings import Model
from crucible.verifiers.families import FAMILIES

_MODEL_FILE_SUFFIXES = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")


def compute_directory_revision(directory: Path) -> str:
    """Hash the weights, configuration and tokeniser in `directory`, as a substitute for a Hub commit."""
    hashes = {}
    for path in directory.iterdir():
        if path.suffix in _MODEL_FILE_SUFFIXES:
            with path.open("rb") as file:
                hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return compute_digest(hashes, 40)


def resolve_revision(name: str) -> str:
    if Path(name).is_dir():
        return compute_directory_revision(Path(name))
    try:
        return Path(str(transformers.utils.cached_file(name, "config.json"))).parent.name
    except (OSError, ValueError) as error:
        raise CrucibleError(f"The model {name} is neither a local directory nor on the Hub: {error}") from error


def _load_pretrained(loader: Any, model: Model, **options: Any) -> Any:
    try:
        return loader.from_pretrained(model.name, revision=model.revision, trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise CrucibleError(
            f"Could not load {model.name} at revision {model.revision}. "
            f"If you changed its name, delete its revision. {error}"
        ) from error


def load_config(model: Model) -> Any:
    """Load the transformers configuration. A local directory must match `model.revision`."""
    directory = Path(model.name)
    if directory.is_dir() and (actual_revision := compute_directory_revision(directory)) != model.revision:
        raise CrucibleError(
            f"The files in {directory} have revision {actual_revision}, but params.yaml has {model.revision}. "
            "If these are the intended files, set the model's revision to theirs."
        )
    config = _load_pretrained(transformers.AutoConfig, model)
    if model.family:
        # Beyond a sliding window, a step's score would not depend on the complete trace.
        window = getattr(config, "sliding_window", None) or config.max_position_embeddings
        config.max_position_embeddings = min(config.max_position_embeddings, window)
    return config


def load_prompt_renderer(model: Model, config: Any) -> PromptRenderer:
    tokenizer, text_config = _load_pretrained(transformers.AutoTokenizer, model), config.get_text_config()
    has_defaults = not model.family and _has_file(model, "generation_config.json")
    defaults = _load_pretrained(transformers.GenerationConfig, model) if has_defaults else text_config
    declared_end_tokens = None if model.family else getattr(defaults, "eos_token_id", None)
    end_tokens = {
        tokenizer.eos_token_id,
        *(declared_end_tokens if isinstance(declared_end_tokens, list) else [declared_end_tokens]),
    } - {None}
    context_length = getattr(text_config, "max_position_embeddings", tokenizer.model_max_length)
    return PromptRenderer(tokenizer, context_length, frozenset(end_tokens), model)


def _has_file(model: Model, name: str) -> bool:
    path = transformers.utils.cached_file(
        model.name, name, revision=model.revision, _raise_exceptions_for_missing_entries=False
    )
    return path is not None


def load_model(model: Model, dtype: Any = "auto") -> tuple[Any, PromptRenderer]:
    """Load the transformers network, frozen and on the CPU, and its prompt renderer."""
    transformers.logging.disable_progress_bar()
    config = load_config(model)
    loader = (
        build_reward_model_class(config, FAMILIES[model.family]) if model.family else transformers.AutoModelForCausalLM
    )
    # By default, transformers fetches kernels from the hub and runs them.
    options = {"config": config, "dtype": dtype, "output_loading_info": True, "use_kernels": False}
    network, loading_info = _load_pretrained(loader, model, **options)
    if loading_info["missing_keys"]:
        missing_names = ", ".join(sorted(loading_info["missing_keys"])[:3])
        raise CrucibleError(f"{model.name} lacks weights for {missing_names}.")
    return network.eval().requires_grad_(False), load_prompt_renderer(model, config)


def compute_flops_model(model: Model) -> FlopsModel:
    """Count the multiply-adds per token of any architecture from its configuration, without its weights."""
    config = _load_pretrained(transformers.AutoConfig, model)
    with torch.device("meta"):
        skeleton = transformers.AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    text_config, lm_head = config.get_text_config(), skeleton.get_output_embeddings().weight
    embedding_ids = {id(module.weight) for module in skeleton.modules() if isinstance(module, torch.nn.Embedding)}
    layer_macs = 0
    for name, weight in skeleton.named_parameters():
        if weight.ndim >= 2 and weight is not lm_head and id(weight) not in embedding_ids:
            is_expert_weight = weight.ndim == 3 and "experts" in name
            layer_macs += weight[0].numel() * text_config.num_experts_per_tok if is_expert_weight else weight.numel()
    head_count = getattr(text_config, "num_attention_heads", 0)
    attention_width = (
        head_count * text_config.head_dim
        if getattr(text_config, "head_dim", None)
        else text_config.hidden_size * bool(head_count)
    )
    attention_layer_count = text_config.num_hidden_layers - (getattr(text_config, "layer_types", None) or []).count(
        "linear_attention"
    )
    flops_model = FlopsModel(
        layer_macs=layer_macs, attention_macs=2 * attention_layer_count * attention_width, lm_head_macs=lm_head.numel()
    )
    if model.declared_flops_model not in (None, flops_model):
        raise CrucibleError(
            f"The size of {model.name} in params.yaml gives {model.declared_flops_model}; "
            f"expected {flops_model}, from its configuration."
        )
    return flops_model
