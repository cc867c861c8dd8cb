"""Parse a cell into text, a boolean, a number or a list.

A parser raises `ValueError` for an invalid cell. Its message is a predicate, to which the caller prepends the location
and the column's name.
"""

import ast
import datetime
import json
import math
import re
import textwrap
from contextlib import suppress
from decimal import Decimal
from typing import Any

_BOOLEANS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,\d{1,2}|\d+,\d{4,})([eE][-+]?\d+)?")
"""It does not match 1,234, whose comma may be a thousands separator."""
_GROUPED_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,. \u00a0\u202f']\d{3})+")
_ADJACENT_STRINGS = re.compile(r"""['"]\s+['"]""")


def is_blank(cell: Any) -> bool:
    """Return whether `cell` is None, NaN, or a string of only whitespace."""
    return cell is None or (not cell.strip() if isinstance(cell, str) else cell != cell)


def parse_text(cell: Any) -> str:
    """Convert a scalar to text.

    Args:
        cell: A string, a number or a missing value.

    Returns:
        The text, which is empty for a missing value. A float has no exponent and no trailing zeros.

    Raises:
        ValueError: `cell` is a date, a time or a container.
    """
    if isinstance(cell, (str, int)):
        return str(cell)
    if is_blank(cell):
        return ""
    if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
        raise ValueError(
            f"must be text or a number; got the date or time {cell}. Spreadsheets convert an entry such as 1/2 to a "
            "date: format the column as text, and enter the value again."
        )
    if isinstance(cell, list | dict | bytes):
        raise ValueError(f"must be text or a number; got {type(cell).__name__}.")
    return f"{Decimal(str(cell)).normalize():f}" if isinstance(cell, float) else str(cell)


def parse_required_text(cell: Any) -> str:
    """Convert a scalar to non-empty text.

    Args:
        cell: A string or a number.

    Returns:
        The text, without leading or trailing whitespace.

    Raises:
        ValueError: `cell` is blank, is not a scalar, or cannot be encoded as UTF-8.
    """
    if not (text := parse_text(cell).strip()):
        raise ValueError("is empty.")
    text.encode()  # Raises for a lone surrogate, which could not be stored.
    return text


def parse_gold(cell: Any) -> str:
    """Return the gold in `cell`. A GSM8K reference is a worked solution, whose last line is `#### ANSWER`."""
    return parse_text(cell).rpartition("\n####")[2].strip()


def parse_required_gold(cell: Any) -> str:
    """Convert a scalar to a non-empty gold.

    Args:
        cell: The gold, or a worked solution whose last line is `#### ANSWER`.

    Returns:
        The gold as text.

    Raises:
        ValueError: The gold is blank or is not a scalar.
    """
    return parse_required_text(parse_gold(cell))


def parse_bool(cell: Any) -> bool:
    """Parse `true`, `yes`, `1` or their opposites, in any letter case."""
    if type(cell) is bool:
        return cell
    text = parse_required_text(cell)
    if text.lower() not in _BOOLEANS:
        raise ValueError(f"must be true or false; got {text[:40]!r}.")
    return _BOOLEANS[text.lower()]


def parse_optional_bool(cell: Any) -> bool:
    """Parse a boolean. A blank cell is false."""
    return not is_blank(cell) and parse_bool(cell)


def parse_number(cell: Any) -> float:
    """Parse a finite number, which may have an unambiguous decimal comma."""
    if type(cell) is float and math.isfinite(cell):
        return cell
    text = parse_required_text(cell)
    try:
        number = float(text.replace(",", ".") if "," in text and _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"must be a plain number such as 0.25; got {text[:40]!r}.")
    return number


def has_decimal_comma(cell: Any) -> bool:
    """Return whether `cell` is a number whose comma cannot be a thousands separator."""
    return isinstance(cell, str) and bool(_DECIMAL_COMMA.fullmatch(cell.strip()))


def parse_count(cell: Any) -> float:
    """Parse a token count. Both blank and zero give NaN, since tools that do not count tokens write zero."""
    if type(cell) is int and 0 < cell < 2**53:
        return cell
    if is_blank(cell):
        return math.nan
    if isinstance(cell, str) and _GROUPED_THOUSANDS.fullmatch(cell.strip()):
        raise ValueError(f"must have no thousands separator and no decimals; got {cell.strip()!r}.")
    if (number := parse_number(cell)) < 0:
        raise ValueError(f"must not be negative; got {number:g}.")
    return number or math.nan


def parse_list(cell: Any) -> list[Any] | None:
    """Parse a cell that may contain a list.

    Args:
        cell: Any value. A spreadsheet stores a list as a JSON or Python literal.

    Returns:
        The list, or None if `cell` is not one.
    """
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else None
    if not (text := cell.strip()).startswith("["):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    try:
        tree = ast.parse(text, mode="eval").body
        if isinstance(tree, ast.List):
            tree.elts = [ast.Constant(None) if getattr(item, "id", "") == "nan" else item for item in tree.elts]
        items = ast.literal_eval(tree)
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return None
    if not isinstance(items, list):
        return None
    # NumPy prints an array without commas, and Python concatenates the adjacent string literals.
    is_concatenated = len(items) == 1 and repr(items) != text and _ADJACENT_STRINGS.search(text)
    return None if is_concatenated else items


def parse_tests(cell: Any) -> list[str]:
    """Parse a code problem's tests.

    Args:
        cell: Python source as one string, or a list of such strings.

    Returns:
        Each test's source, dedented and with Unix line endings.

    Raises:
        ValueError: `cell` is empty, is a malformed list, or has an item that is not a string.
    """
    tests = parse_list(cell)
    if tests is None:
        if (text := parse_required_text(cell)).startswith("["):
            raise ValueError(f"starts with '[' but is not a valid list; got {text[:40]!r}.")
        tests = [parse_text(cell)]
    for test in tests:
        if not isinstance(test, str):
            raise ValueError(f"must be text or a list of texts; got an item of type {type(test).__name__}.")
    return [textwrap.dedent(test.replace("\r\n", "\n")) for test in tests]
