"""Render stages as HTML for JupyterLab, exported notebooks and the static page. All text is escaped."""

import base64
import json
from functools import partial
from pathlib import Path

import jinja2
from markupsafe import Markup

from crucible.lab import atlas_layout, comparisons, weights
from crucible.lab.checked import JOURNEY_NAMES, CheckedProvider
from crucible.lab.code_validation import find_code_violations
from crucible.lab.evidence import evaluate_journey
from crucible.lab.journey import CONFIDENCES, STAGES, Journey

ASSETS_DIRECTORY = Path(__file__).with_name("assets")
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ASSETS_DIRECTORY),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.globals |= {"STAGES": STAGES, "CONFIDENCES": CONFIDENCES}
TEMPLATES.filters |= {
    "format_value": comparisons.format_value,
    "format_percent": lambda fraction: (
        "<1%" if fraction < 0.005 else ">99%" if fraction >= 0.995 else f"{fraction:.0%}"
    ),
    "format_json": partial(json.dumps, indent=1),
}


def read_asset(name: str) -> Markup:
    return Markup((ASSETS_DIRECTORY / name).read_text(encoding="utf-8"))


def render_fragment(macro_name: str, *arguments: object) -> Markup:
    """Call a macro of parts.html."""
    return getattr(TEMPLATES.get_template("parts.html").module, macro_name)(*arguments)


def render_stage(journey: Journey, stage: int, *, is_replay: bool = False) -> Markup:
    """Render one stage of `journey`. With `is_replay`, its execution is labelled as recorded earlier."""
    return Markup(
        TEMPLATES.get_template("stages.html").render(
            journey=journey,
            stage=stage,
            is_replay=is_replay,
            has_unknown_experiment=_has_unknown_experiment(journey),
            evidence=evaluate_journey(journey) if journey.execution else None,
            penalty=weights.get_penalty(journey),
            render_atlas_uri=partial(_render_atlas_uri, journey),
            find_code_violations=find_code_violations,
        )
    )


def _has_unknown_experiment(journey: Journey) -> bool:
    """Return whether `journey` is marked as checked, but has an experiment that differs from this release's."""
    if not (journey.checked and journey.experiment):
        return False
    return journey.checked not in JOURNEY_NAMES or journey.experiment != CheckedProvider(journey.checked).experiment


def _render_atlas_uri(journey: Journey) -> str:
    """Return the atlas graph as a data URI. Jupyter strips inline SVG from an untrusted notebook, but keeps images."""
    nodes, edges = atlas_layout.compute_layout(journey.atlas)
    svg = TEMPLATES.get_template("atlas.svg").render(nodes=nodes, edges=edges, layout=atlas_layout)
    printable_svg = "".join(char if char.isprintable() else " " for char in svg)
    return f"data:image/svg+xml;base64,{base64.b64encode(printable_svg.encode()).decode()}"
