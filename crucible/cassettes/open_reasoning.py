"""Find stored samples that were truncated inside reasoning that their chat template opened.

An engine stores a sample's reasoning apart from its text. In a cassette that stores it inline, the only evidence of
such a template is a sample that closes its reasoning without opening it.
"""

from collections.abc import Collection
from dataclasses import replace

from crucible.cassettes.codec import CassetteRecord
from crucible.core import GenerateRequest, Generation
from crucible.core.reasoning import END_THINK_TAG, has_lone_closing_marker, has_reasoning_marker


def split_open_reasoning(records: Collection[CassetteRecord]) -> dict[str, CassetteRecord]:
    """Return, by key, each such sample among `records` with its text moved to its reasoning."""
    samples = [
        (request, reply, source)
        for request, reply, source in records
        if type(request) is GenerateRequest and isinstance(reply, Generation) and not (request.stop or request.trace)
    ]
    opening_prompts = {
        (request.model_id, request.template)
        for request, reply, _ in samples
        if END_THINK_TAG in reply.text and has_lone_closing_marker(reply.text)
    }
    return {
        request.key: CassetteRecord(request, replace(reply, text="", reasoning=reply.text), source)
        for request, reply, source in (samples if opening_prompts else ())
        if (request.model_id, request.template) in opening_prompts
        and reply.finish_reason == "cap"
        and reply.reasoning is None
        and not has_reasoning_marker(reply.text)
    }
