"""Build a page for each executed notebook, and the provenance page that every value in the HTML paper links to.

python -m crucible.site.pages
"""

import io
import logging
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import jinja2
from ruamel.yaml import YAML

if TYPE_CHECKING:
    from nbconvert import HTMLExporter

MAX_WORKERS = 2
"""Each worker imports nbconvert, which takes as long as converting several notebooks."""
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("crucible.site", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def build_pages(root: Path, output_directory: Path) -> None:
    """Write numbers.html and notebooks/*.html.

    Args:
        root: The project directory.
        output_directory: The directory of the site.
    """
    (output_directory / "notebooks").mkdir(parents=True, exist_ok=True)
    notebooks = sorted(root.glob("notebooks/executed/*.ipynb"))
    worker_count = min(os.process_cpu_count() or 1, MAX_WORKERS)
    with ProcessPoolExecutor(worker_count, initializer=_disable_iri_validation) as executor:
        pages = executor.map(_render_notebook_page, notebooks)
        (output_directory / "numbers.html").write_text(_render_numbers_page(root, notebooks), encoding="utf-8")
        for path, page in zip(notebooks, pages, strict=True):
            (output_directory / "notebooks" / f"{path.stem}.html").write_text(page, encoding="utf-8")


def _render_numbers_page(root: Path, notebooks: list[Path]) -> str:
    # Deferred, because the workers import this module too.
    from crucible.audit.provenance import ProvenanceIndex

    index = ProvenanceIndex(root)
    records = [index.get_record(key) for key in index.entries]
    parameters_by_stage: dict[str | None, dict[str, Any]] = {}
    for record in filter(lambda record: record.parameters, records):
        parameters_by_stage.setdefault(record.stage, {}).update(record.parameters)
    return _TEMPLATES.get_template("numbers.html").render(
        records=records,
        notebooks=[path.stem for path in notebooks],
        stages={stage: _format_yaml(parameters) for stage, parameters in parameters_by_stage.items()},
        cassettes={source.study: source.files for record in records for source in record.cassettes},
        build_explorer_url=lambda **query: f"explorer/index.html#{urlencode(query)}",
        get_stem=lambda path: Path(path).stem,
    )


def _format_yaml(parameters: dict[str, Any]) -> str:
    stream, writer = io.StringIO(), YAML(typ="safe", pure=True)
    writer.representer.ignore_aliases = lambda value: True
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.dump(parameters, stream)
    return stream.getvalue()


def _disable_iri_validation() -> None:
    """Stop jsonschema from importing an optional parser that takes 2 s to load. The notebook schema has no IRI."""
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


@cache
def _get_exporter() -> HTMLExporter:
    from nbconvert import HTMLExporter

    exporter = HTMLExporter(template_name="basic", exclude_anchor_links=True, optimistic_validation=True)
    exporter.log.setLevel(logging.ERROR)  # It logs a warning for each figure that has no alt text.
    return exporter


def _render_notebook_page(path: Path) -> str:
    """Convert each cell separately into our own template, since nbconvert's full pages load scripts from a CDN."""
    import nbformat
    from pygments.formatters import HtmlFormatter

    cells = {
        cell.id: _get_exporter().from_notebook_node(nbformat.v4.new_notebook(cells=[cell]))[0]
        for cell in nbformat.read(path, 4).cells
    }
    highlight_css = HtmlFormatter().get_style_defs(".highlight")
    return _TEMPLATES.get_template("notebook.html").render(name=path.stem, cells=cells, highlight_css=highlight_css)


if __name__ == "__main__":
    build_pages(Path(), Path("site"))
