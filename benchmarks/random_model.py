"""A Qwen2 model of a real size with random weights, for timings and tests on machines that have no weights."""

from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from crucible.engines.checkpoint import compute_directory_revision
from crucible.settings.models import Model, Size

STEP_TOKENS, SAMPLE_TOKENS = 40, 200
"""One token in STEP_TOKENS ends a step, and one in SAMPLE_TOKENS ends the sample."""
CHAT_TEMPLATE = (
    "{% for m in messages %}<start>{{ m.role }}\n{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<start>assistant\n{% endif %}"
)


def build_model(size: Size, directory: Path, context_length: int = 4096) -> Model:
    tokens = sorted(pre_tokenizers.ByteLevel.alphabet())
    words = islice(product(ascii_lowercase, repeat=4), size.vocabulary - len(tokens) - 4)
    # In a byte-level vocabulary, these two letters stand for a space and a line break.
    tokens += [f"Ġ{''.join(word)}{'ĊĊ' * (index % STEP_TOKENS == 1)}" for index, word in enumerate(words)]
    backend = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    backend.add_tokens(["Yes", "No"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<end>", bos_token="<start>", pad_token="<end>", chat_template=CHAT_TEMPLATE
    )
    config = transformers.AutoConfig.for_model(
        "qwen2",
        vocab_size=size.vocabulary,
        hidden_size=size.width,
        intermediate_size=size.mlp,
        num_hidden_layers=size.layers,
        num_attention_heads=size.heads,
        num_key_value_heads=size.kv_heads,
        max_position_embeddings=context_length,
        eos_token_id=[tokenizer.eos_token_id, *range(256, len(tokens), SAMPLE_TOKENS)],
    )
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return Model(name=str(directory), revision=compute_directory_revision(directory), size=size)
