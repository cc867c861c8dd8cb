"""Compare the committed results with paper_values.json, so that no value changes unnoticed.

After an intended change, such as a new recording, update it with `python tests/report/test_paper_values.py`.
"""

import hashlib
import json
from pathlib import Path

RESULTS_DIRECTORY = Path(__file__).parents[2] / "paper/results"
SNAPSHOT_PATH = Path(__file__).with_name("paper_values.json")


def read_entries():
    return {
        key if key.startswith("figure.") else f"{path.stem}.{key}": entry
        for path in sorted(RESULTS_DIRECTORY.glob("*.json"))
        for key, entry in json.loads(path.read_bytes()).items()
    }


def build_snapshot():
    csv_paths = sorted(RESULTS_DIRECTORY.glob("*.csv"))
    return {
        "values": {key: entry["value"] for key, entry in read_entries().items()},
        "csv_sha256": {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in csv_paths},
    }


def write_snapshot():
    """Write one line per key, so that a diff shows each changed value."""
    sections = []
    for name, values in build_snapshot().items():
        lines = (f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
        sections.append(f' "{name}": {{\n{",\n".join(lines)}\n }}')
    SNAPSHOT_PATH.write_text(f"{{\n{',\n'.join(sections)}\n}}\n", encoding="utf-8")


def test_committed_results_match_snapshot():
    expected, actual = json.loads(SNAPSHOT_PATH.read_bytes()), build_snapshot()
    assert actual["values"] == expected["values"]
    assert actual["csv_sha256"] == expected["csv_sha256"]


def test_estimate_is_stored_beside_its_text():
    entry = read_entries()["curve.one_sample"]
    assert entry["value"] == f"{entry['estimate']:.1%} ({100 * entry['low']:.1f} to {100 * entry['high']:.1f})"


if __name__ == "__main__":
    write_snapshot()
