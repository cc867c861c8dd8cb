"""A fact-recall benchmark, built from the package `periodictable`."""

from crucible.core import CrucibleError, Problem
from crucible.datasets.parsers import MATH_FORMAT


def load_atomic_numbers() -> list[Problem]:
    """Return one problem for each element. Its id is the element's name, because the number is the gold."""
    try:
        from periodictable import elements
    except ImportError:
        raise CrucibleError(
            "The benchmark elements requires the package periodictable. Install the record extra."
        ) from None
    return [
        Problem(
            element.name,
            f"What is the atomic number of {element.name}?",
            str(element.number),
            answer_format=MATH_FORMAT,
        )
        for element in elements
        if element.number
    ]
