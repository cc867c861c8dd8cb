"""Random-weight reward models in each family's real file layout, with a reference forward pass.

Nothing here uses Crucible's description of a family.
"""

import json

import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_models import CHAT_TEMPLATE, CPU_ENGINE, SIZES
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from crucible.engines.checkpoint import compute_directory_revision
from crucible.engines.reward_heads import CORRECT_SOLUTION, INCORRECT_SOLUTION
from crucible.settings import Model

HIDDEN_SIZE, CONTEXT_LENGTH = SIZES["hidden_size"], 512
BASE_ARCHITECTURES = {"skywork": "qwen2", "qwen": "qwen2", "rlhflow": "llama", "shepherd": "mistral", "trl": "qwen2"}
REMOTE_CODE_CLASSES = {"skywork": "Qwen2ForPrmModel", "qwen": "Qwen2ForProcessRewardModel"}
SYSTEM_PROMPT = r"Please reason step by step, and put your final answer within \boxed{}."
TRL_MARKER = "\n\n"


def build_tokenizer(family):
    names = sorted(pre_tokenizers.ByteLevel.alphabet())
    if family == "shepherd":
        names = [name for name in names if name not in "+-"] + [f"unused{index}" for index in range(12902 - 254)]
        names[387], names[648] = "-", "+"
    backend = Tokenizer(models.BPE({name: index for index, name in enumerate(names)}, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    backend.add_tokens({"shepherd": ["ки"], "qwen": ["<extra_0>"]}.get(family, []))
    chat_template = CHAT_TEMPLATE.removeprefix("{{ strftime_now('%d %b %Y') }}")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<end>", bos_token="<start>", chat_template=chat_template
    )


def encode_solution(family, tokenizer, question, steps):
    def encode_text(text):
        return tokenizer.encode(text, add_special_tokens=False)

    def encode_chat(*turns):
        return tokenizer.apply_chat_template([{"role": role, "content": text} for role, text in turns])["input_ids"]

    if family in ("skywork", "trl"):
        tokens, step_indices = encode_text(f"<start>{question}" + "\n" * (family == "skywork")), []
        for step in steps:
            tokens += encode_text(step) + encode_text("\n" if family == "skywork" else TRL_MARKER)
            step_indices.append(len(tokens) - 1)
        return tokens, step_indices
    if family == "rlhflow":
        turns, step_indices = [], []
        for step in steps:
            turns += [("user", step if turns else f"{question} {step}"), ("assistant", "+")]
            # This template ends a turn with one token.
            step_indices.append(len(encode_chat(*turns)) - 3)
        return encode_chat(*turns), step_indices
    if family == "qwen":
        tokens = encode_chat(
            ("system", SYSTEM_PROMPT), ("user", question), ("assistant", "<extra_0>".join(steps) + "<extra_0>")
        )
    else:
        tokens = encode_text(
            f"<start>{question} " + "\n".join(f"Step {index + 1}: {step} ки" for index, step in enumerate(steps))
        )
    marker = 12902 if family == "shepherd" else tokenizer.convert_tokens_to_ids("<extra_0>")
    return tokens, [index for index, token in enumerate(tokens) if token == marker]


class ReferenceRewardModel:
    def __init__(self, family):
        self.family, self.tokenizer = family, build_tokenizer(family)
        window = {"max_position_embeddings": 4 * CONTEXT_LENGTH, "sliding_window": CONTEXT_LENGTH}
        sizes = SIZES | (window if family == "shepherd" else {"max_position_embeddings": CONTEXT_LENGTH})
        self.config = transformers.AutoConfig.for_model(
            BASE_ARCHITECTURES[family], **sizes, num_attention_heads=2, num_key_value_heads=1, initializer_range=0.06
        )
        self.config.vocab_size = len(self.tokenizer) + 1
        self.config.bos_token_id = self.config.eos_token_id = self.tokenizer.eos_token_id
        torch.manual_seed(0)
        self.body = transformers.AutoModel.from_config(self.config).eval().requires_grad_(False)
        shapes = {
            "skywork": {"v_head.summary": 1},
            "qwen": {"score.0": HIDDEN_SIZE, "score.2": 2},
            "trl": {"score": 2},
        }.get(family, {})
        self.head = {f"{name}.weight": 0.1 * torch.randn(rows, HIDDEN_SIZE) for name, rows in shapes.items()}
        self.head |= {f"{name}.bias": 0.3 * torch.randn(rows) for name, rows in shapes.items()}
        if family != "trl":
            self.head["lm_head.weight"] = 0.1 * torch.randn(self.config.vocab_size, HIDDEN_SIZE)
        self._output_layer = list(shapes or ["lm_head"])[-1]
        self._label_rows = (
            self.tokenizer.convert_tokens_to_ids(["-", "+"]) if not shapes else range(shapes[self._output_layer])
        )
        self._fit_probe_solutions()

    def _fit_probe_solutions(self):
        """Change the positive label's row minimally, so that the two probe steps get log-odds of 0.3 and -0.3."""
        features = torch.stack(
            [self._compute_features(*solution)[-1] for solution in (CORRECT_SOLUTION, INCORRECT_SOLUTION)]
        )
        logits = self._apply_linear(self._output_layer, features)[:, self._label_rows]
        residual = torch.tensor([0.3, -0.3]) - logits[:, -1] + logits[:, :-1].sum(1)
        self.head[f"{self._output_layer}.weight"][self._label_rows[-1]] += torch.linalg.pinv(features) @ residual

    def scale_head(self, factor):
        self.head |= {
            name: factor * weight for name, weight in self.head.items() if name.startswith(self._output_layer)
        }

    def _apply_linear(self, name, inputs):
        return torch.nn.functional.linear(inputs, self.head[f"{name}.weight"], self.head.get(f"{name}.bias"))

    def _compute_features(self, question, steps):
        tokens, step_indices = encode_solution(self.family, self.tokenizer, question, steps)
        states = self.body(torch.tensor([tokens])).last_hidden_state[0, step_indices]
        return self._apply_linear("score.0", states).relu() if self.family == "qwen" else states

    def compute_scores(self, question, steps):
        logits = self._apply_linear(self._output_layer, self._compute_features(question, steps))[:, self._label_rows]
        return (logits.sigmoid() if self.family == "skywork" else logits.softmax(1))[:, -1].tolist()

    def save_checkpoint(self, directory):
        self.body.save_pretrained(directory)
        self.tokenizer.save_pretrained(directory)
        file = directory / "model.safetensors"
        weights = {f"model.{name}": weight for name, weight in load_file(file).items()} | self.head
        if self.family == "skywork":
            torch.save(weights, directory / "pytorch_model.bin")
            file.unlink()
        else:
            save_file(weights, file, {"format": "pt"})
        if name := REMOTE_CODE_CLASSES.get(self.family):
            code = {"architectures": [name], "auto_map": {"AutoConfig": "remote.Config", "AutoModel": f"remote.{name}"}}
            (directory / "config.json").write_text(
                json.dumps(json.loads((directory / "config.json").read_text()) | code)
            )
            (directory / "remote.py").write_text("raise SystemExit('remote code ran')")
        if self.family == "trl":
            architecture = {"architectures": ["Qwen2ForTokenClassification"]}
            (directory / "config.json").write_text(
                json.dumps(json.loads((directory / "config.json").read_text()) | architecture)
            )
        marker = TRL_MARKER if self.family == "trl" else None
        return Model(
            name=str(directory),
            revision=compute_directory_revision(directory),
            family=self.family,
            marker=marker,
            cache_gb=0.05,
            engine=CPU_ENGINE,
        )
