"""Build the paper as PDF and self-contained HTML, and write the finding into the README.

python -m crucible.report.paper
"""

import json
import re
from pathlib import Path

import typst

from crucible.core import CrucibleError

FINDING_PATTERN = re.compile(r"(<!-- finding: [^>]*-->\n).*?(<!-- end of finding -->)", re.DOTALL)
_IGNORED_WARNING = "html export is under active development"


def build_paper(root: Path) -> None:
    """Compile paper/main.typ to paper/paper.pdf and paper/paper.html.

    Args:
        root: The project directory.

    Raises:
        CrucibleError: Typst gave a warning. Its HTML export drops content that it cannot lay out with only a warning.
        typst.TypstError: The source is invalid, or cites a missing key.
    """
    for extension in ("pdf", "html"):
        document, warnings = typst.compile_with_warnings(
            str(root / "paper/main.typ"), root=str(root), format=extension, ignore_system_fonts=True, timestamp=0
        )
        if messages := [str(warning) for warning in warnings if _IGNORED_WARNING not in str(warning)]:
            raise CrucibleError(f"Typst warned about paper.{extension}: {'; '.join(messages)}")
        assert isinstance(document, bytes)
        (root / f"paper/paper.{extension}").write_bytes(document)


def fill_readme(root: Path) -> None:
    """Write paper/finding.md between the finding markers of README.md, with each `{notebook.key}` replaced.

    Args:
        root: The project directory.

    Raises:
        CrucibleError: README.md does not have exactly one pair of markers.
        KeyError: A cited key is missing.
    """

    def read_value(citation: re.Match[str]) -> str:
        return json.loads((root / f"paper/results/{citation[1]}.json").read_bytes())[citation[2]]["value"]

    finding = re.sub(r"\{(\w+)\.(\w+)\}", read_value, (root / "paper/finding.md").read_text(encoding="utf-8"))
    readme = root / "README.md"
    text, pair_count = FINDING_PATTERN.subn(
        lambda markers: markers[1] + finding + markers[2], readme.read_text(encoding="utf-8")
    )
    if pair_count != 1:
        raise CrucibleError(f"README.md must hold one pair of finding markers; got {pair_count}.")
    readme.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    build_paper(Path())
    fill_readme(Path())
