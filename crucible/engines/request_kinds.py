"""The check that keeps a new kind of request out of the code for another kind."""

from crucible.core import CrucibleError, ModelRequest


def require_request_kind(request: ModelRequest, *expected_types: type[ModelRequest]) -> None:
    """Raise unless `request` has the `kind` of one of `expected_types`. A subclass with its own `kind` does not."""
    expected_kinds = [request_type.kind for request_type in expected_types]
    if request.kind not in expected_kinds:
        raise CrucibleError(
            f"The engine of {request.model} cannot serve the request kind {request.kind!r}; "
            f"expected {' or '.join(map(repr, expected_kinds))}."
        )
