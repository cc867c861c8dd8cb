"""The exception for bad input, and a table lookup that raises it."""

from collections.abc import Mapping


class CrucibleError(Exception):
    """An error that the user can correct. The command line prints its message and exits with status 2."""


def get_by_name[T](kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Return `choices[name]`, or raise a `CrucibleError` that lists the valid names of this `kind`."""
    if name not in choices:
        raise CrucibleError(f"There is no {kind} {name!r}. Choose from: {', '.join(choices) or 'none'}.")
    return choices[name]
