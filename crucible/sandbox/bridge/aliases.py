"""Detect writes to NumPy arrays that share memory in one process, and are independent copies in the other."""

import importlib
from collections.abc import Iterable
from typing import Any

from .containers import ContainerTable

ALIASED_WRITE = "an array that shares memory with another was modified, and the other process holds copies of both"


def find_aliases(containers: ContainerTable, new_keys: Iterable[int]) -> list[tuple[int, int]]:
    """Pair the key of each array in `new_keys` with the key of each other array that shares memory with it."""
    new_array_keys = {key for key in new_keys if containers.by_key[key].is_array}
    if not new_array_keys:
        return []
    numpy = importlib.import_module("numpy")
    arrays: dict[int, Any] = {key: shared.container for key, shared in containers.by_key.items() if shared.is_array}
    pairs: list[tuple[int, int]] = []
    open_ranges: list[tuple[int, int]] = []
    for (start, end), key in sorted((numpy.lib.array_utils.byte_bounds(array), key) for key, array in arrays.items()):
        open_ranges = [(other_end, other) for other_end, other in open_ranges if other_end > start]
        for _, other in open_ranges:
            candidates = [pair for pair in ((key, other), (other, key)) if pair[0] in new_array_keys]
            if candidates and numpy.shares_memory(arrays[key], arrays[other]):
                pairs += candidates
        open_ranges.append((end, key))
    return pairs


class AliasTracker:
    """The pairs from the other process's `find_aliases`. A write in this process reaches only one array of a pair."""

    def __init__(self, containers: ContainerTable) -> None:
        self._containers = containers
        self._pairs: list[tuple[int, int]] = []

    def add_pairs(self, pairs: Iterable[tuple[int, int]]) -> None:
        by_key = self._containers.by_key
        self._pairs += [(view, other) for view, other in pairs if other in by_key and by_key[other].is_referenced()]

    def has_aliased_write(self) -> bool:
        """Whether a view, or an array whose view is still referenced, has changed since the last synchronization."""
        if not self._pairs:
            return False
        by_key = self._containers.by_key
        self._pairs = [(view, other) for view, other in self._pairs if view in by_key and other in by_key]
        changed = {key for key in {key for pair in self._pairs for key in pair} if by_key[key].has_new_elements()}
        return any(
            view in changed or (other in changed and by_key[view].is_referenced()) for view, other in self._pairs
        )
