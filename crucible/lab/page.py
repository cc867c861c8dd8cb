"""Build the static page: every branch of the checked journeys, run through `JourneySession` on recorded executions.

python -m crucible.lab.page
"""

import base64
import hashlib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from crucible.core import compute_digest
from crucible.lab import executions, files, views
from crucible.lab.checked import JOURNEY_NAMES, CheckedProvider
from crucible.lab.journey import CONFIDENCES, DIAGNOSTIC, FORGE, STAGES, TRANSFER, Journey
from crucible.lab.session import MAX_OBJECTIVE_LENGTH, MAX_RESPONSE_LENGTH, JourneySession

PAGE_PATH = Path("site/lab.html")


class _Branch(NamedTuple):
    choices: tuple[int, ...]
    """A prefix of (position, confidence, transfer option)."""
    journey: Journey
    """The journey, advanced as far as `choices` allow."""
    first_stage: int
    """The first stage whose content depends on the last choice."""


def build_page(executions_directory: Path, output_path: Path) -> None:
    providers = [CheckedProvider(name) for name in JOURNEY_NAMES]
    view_indices: dict[Markup, int] = {}
    view_ids: dict[str, dict[int, str]] = {}
    for provider in providers:
        recorded = executions.load_verified_executions(provider, executions_directory)
        for choices, journey, first_stage in _iter_branches(provider, recorded):
            ids_by_stage = view_ids[" ".join(map(str, [provider.name, *choices]))] = {}
            for stage in range(first_stage, journey.stage + 1):
                html = views.render_stage(journey, stage, is_replay=True)
                ids_by_stage[stage] = f"view-{view_indices.setdefault(html, len(view_indices))}"
    script = views.read_asset("page.js")
    page = views.TEMPLATES.get_template("page.html").render(
        contents={provider.name: provider.content for provider in providers},
        views=list(view_indices),
        routes={
            "views": view_ids,
            "stages": STAGES,
            "objectives": {provider.name: provider.content.source.objective for provider in providers},
            "edition": compute_digest(list(view_indices)),
        },
        style=views.read_asset("lab.css") + views.read_asset("page.css"),
        script=script,
        script_hash=f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}",
        max_objective_length=MAX_OBJECTIVE_LENGTH,
        max_response_length=MAX_RESPONSE_LENGTH,
    )
    files.write_text_atomically(output_path, page)


def _iter_branches(provider: CheckedProvider, recorded: executions.RecordedExecutions) -> Iterator[_Branch]:
    session = JourneySession(provider.create_journey(), provider)
    session.advance_stage()
    session.advance_stage()
    yield _Branch((), session.journey, FORGE)
    for (position, execution), confidence in product(enumerate(recorded.by_position), CONFIDENCES):
        session = executions.advance_to_live_lab(provider, position, confidence)
        session.store_execution(execution)
        session.advance_stage()
        session.advance_stage()
        yield _Branch((position, confidence), session.journey, DIAGNOSTIC)
        for option in range(len(provider.content.positions[position].transfer.options)):
            answered_session = JourneySession(session.journey, provider)
            answered_session.lock_answer(option, "…")
            yield _Branch((position, confidence, option), answered_session.journey, TRANSFER)


if __name__ == "__main__":
    build_page(executions.EXECUTIONS_DIRECTORY, PAGE_PATH)
