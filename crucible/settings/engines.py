"""The settings of each kind of engine."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, field_validator

from crucible.core.sections import Section, Text

FloatPrecision = Literal["float32", "bfloat16", "float16"]


class LocalSettings(Section):
    kind: Literal["local"]
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"


class VllmSettings(Section):
    kind: Literal["vllm"]
    precision: FloatPrecision = "bfloat16"
    memory: float | None = Field(default=None, gt=0, le=1)
    """This model's share of the GPU's memory."""
    context: PositiveInt | None = None
    """The context length to allocate, if the model's own would not fit in memory."""
    eager: bool = False
    """Skip vLLM's compilation, to start sooner and run slower."""


class UniformSettings(Section):
    """No model: each legal action is as likely as another."""

    kind: Literal["uniform"]


class ServerSettings(Section):
    kind: Literal["server"]
    api: Literal["vllm", "llama.cpp", "chat"]
    url: str
    served_as: Text | None = None
    precision: Text = "as-served"
    """A name for the weights that it serves. It is hashed into request keys."""
    key_variable: str | None = Field(default=None, pattern=r"^[A-Z][A-Z0-9_]*$")
    concurrency: int = Field(default=16, ge=1, le=1024)
    timeout: PositiveFloat = 600
    attempts: PositiveInt = 10

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or url.split() != [url]:
            raise ValueError("must be an address such as http://127.0.0.1:8000/v1")
        if parts.username is not None or parts.query or parts.fragment:
            raise ValueError("may hold no password or query, since params.yaml is published; see key_variable")
        return url


def _expand_shorthand(value: Any) -> Any:
    """Accept a bare kind, such as `engine: vllm`."""
    return {"kind": value} if isinstance(value, str) else value


EngineSettings = Annotated[
    LocalSettings | VllmSettings | ServerSettings | UniformSettings,
    Field(discriminator="kind"),
    BeforeValidator(_expand_shorthand),
]
