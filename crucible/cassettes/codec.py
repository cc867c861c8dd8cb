"""The JSON Lines encoding of a recorded call, shared by the spool, the chunks and the grades file."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import starmap
from sys import intern
from typing import Annotated, Any, NamedTuple

import pydantic

from crucible.core import (
    REQUEST_TYPES,
    CanonicaliseRequest,
    CrucibleError,
    FlopsModel,
    GradeRequest,
    Reply,
    Request,
    Segment,
    VisibleTestRequest,
    compute_digest,
    get_by_name,
    replace_surrogates,
)

FORMAT_VERSION = 1

_STORED_NAMES = {"finish_reason": "ending", "mean_logprob": "confidence"}
"""The reply fields that a cassette stores under another name."""
_FIELD_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}
_OMITTED_IF_NONE = ("token_ids", "reasoning", "unit_form")


class CassetteRecord(NamedTuple):
    request: Request
    reply: Reply
    source: str
    """What answered: the id of an engine in the manifest, a request kind, or the grader's version."""

    @property
    def is_grading(self) -> bool:
        """Whether regrading replaces it. A visible test whose `source` names no grader is in an immutable chunk."""
        if isinstance(self.request, VisibleTestRequest):
            return self.source != VisibleTestRequest.kind
        return isinstance(self.request, CanonicaliseRequest | GradeRequest)


def encode_record(record: CassetteRecord) -> dict[str, Any]:
    reply = ((name, getattr(record.reply, name)) for name in record.reply.__dataclass_fields__)
    return {
        "key": record.request.key,
        "kind": record.request.kind,
        "request": record.request.get_fields(),
        "reply": {
            _STORED_NAMES.get(name, name): value
            for name, value in reply
            if value is not None or name not in _OMITTED_IF_NONE
        },
        "source": record.source,
    }


def decode_record(row: Mapping[str, Any]) -> CassetteRecord:
    """Calls repeat their names, keys, prompts and token ids. Interning them halves a large cassette's memory."""
    request_type = get_by_name("request kind", row["kind"], REQUEST_TYPES)
    request_fields: dict[str, Any] = {"trace": ()}
    for name, value in row["request"].items():
        if type(value) is str:
            value = intern(value)
        elif type(value) is list:
            value = tuple([intern(item) if type(item) is str else item for item in value])
        request_fields[name] = value
    request = request_type(**request_fields)
    # The file's hash covers the key, and computing it again would double the time to open a cassette.
    object.__setattr__(request, "key", intern(row["key"]))
    reply_fields = {}
    for name, value in row["reply"].items():
        if name in _DECODERS and value is not None:
            value = _DECODERS[name](value)
        elif type(value) is str:
            value = replace_surrogates(value)
        reply_fields[_FIELD_NAMES.get(name, name)] = value
    return CassetteRecord(request, request_type.reply_type(**reply_fields), intern(row["source"]))


_intern_segment, _intern_token = lru_cache(maxsize=2**16)(Segment), cache(int)
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "prompt": lambda segments: tuple(starmap(_intern_segment, segments)),
    "output": lambda segment: _intern_segment(*segment),
    "token_ids": lambda tokens: tuple(map(_intern_token, tokens)),
    "scores": tuple,
    "actions": lambda actions: tuple(map(intern, actions)),
    "ending": intern,
    "status": intern,
}


def encode_flops_model(model: FlopsModel) -> dict[str, int]:
    return {"body": model.layer_macs, "attention": model.attention_macs, "head": model.lm_head_macs}


def decode_flops_model(stored: Mapping[str, int]) -> FlopsModel:
    return FlopsModel(int(stored["body"]), int(stored["attention"]), int(stored["head"]))


StoredFlopsModel = Annotated[
    FlopsModel,
    pydantic.BeforeValidator(lambda value: value if isinstance(value, FlopsModel) else decode_flops_model(value)),
    pydantic.PlainSerializer(encode_flops_model),
]


def encode_line(row: Mapping[str, Any]) -> bytes:
    return json.dumps(row, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def encode_checked_line(row: Mapping[str, Any]) -> bytes:
    """Encode `row` with its own checksum, for the spool, which no manifest hash covers."""
    return encode_line({**row, "check": compute_digest(row, 8)})


def decode_checked_lines(lines: Iterable[bytes], file_name: str) -> Iterator[dict[str, Any]]:
    for line_number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
            is_intact = row.pop("check") == compute_digest(row, 8)
        except ValueError, KeyError, TypeError, AttributeError:
            is_intact = False
        if not is_intact:
            raise CrucibleError(
                f"{file_name} is damaged at line {line_number}. "
                "Delete that line and all after it, which may depend on it."
            )
        yield row


def require_format(version: object, file_name: str) -> None:
    if version != FORMAT_VERSION:
        raise CrucibleError(
            f"{file_name} has cassette format {version}; this Crucible reads {FORMAT_VERSION}. Upgrade it."
        )
