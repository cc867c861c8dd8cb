"""Allocation of the KV cache's pages. A segment is computed once, and stays cached until its pages are needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crucible.engines.cpu.attention import PAGE_SIZE
from crucible.engines.prompts import Prompt


def count_pages(token_count: int) -> int:
    return -(-token_count // PAGE_SIZE)


@dataclass
class CachedPrefix:
    """A cached segment. `pages` and `page_lengths` include its ancestors'. It starts a new page, so none is copied."""

    pages: list[int]
    page_lengths: list[int]
    own_page_count: int
    pending_tokens: Sequence[int] = ()
    """The trailing tokens whose keys and values are not computed yet."""
    reference_count: int = 0
    hidden_state: np.ndarray | None = None


class PageTable:
    def __init__(self, capacity: int) -> None:
        # A stack, so that few distinct pages are ever accessed.
        self._free_pages = list(reversed(range(capacity)))
        self._unreserved_page_count = capacity
        self._prefixes: dict[str, CachedPrefix] = {}
        self._evictable: dict[str, None] = {}

    def reserve_prompt(self, prompt: Prompt, output_tokens: int) -> list[CachedPrefix] | None:
        """Pin the segments of `prompt` and reserve pages for its output, or return None if they do not fit."""
        segments = list(zip(prompt.segments, prompt.spans, strict=True))
        required_pages = count_pages(output_tokens) + sum(
            count_pages(token_count)
            for (prefix_hash, token_count), _ in segments
            if prefix_hash in self._evictable or prefix_hash not in self._prefixes
        )
        if required_pages > self._unreserved_page_count:
            return None
        self._unreserved_page_count -= required_pages
        for prefix_hash, _ in prompt.segments:
            self._evictable.pop(prefix_hash, None)
        prefixes: list[CachedPrefix] = []
        parent = CachedPrefix([], [], 0)
        for (prefix_hash, token_count), span in segments:
            if prefix_hash not in self._prefixes:
                pages = [self.allocate_page() for _ in range(count_pages(token_count))]
                page_lengths = [min(PAGE_SIZE, token_count - start) for start in range(0, token_count, PAGE_SIZE)]
                self._prefixes[prefix_hash] = CachedPrefix(
                    parent.pages + pages, parent.page_lengths + page_lengths, len(pages), span
                )
            parent = self._prefixes[prefix_hash]
            parent.reference_count += 1
            prefixes.append(parent)
        return prefixes

    def allocate_page(self) -> int:
        """Return a page that `reserve_prompt` reserved, evicting the least recently used segment if none is free."""
        if not self._free_pages:
            prefix_hash = next(iter(self._evictable))
            del self._evictable[prefix_hash]
            oldest = self._prefixes.pop(prefix_hash)
            self._free_pages.extend(oldest.pages[-oldest.own_page_count :])
        return self._free_pages.pop()

    def cache_output(self, prefix_hash: str, output: CachedPrefix) -> bool:
        """Cache a sequence's pages as a segment; return False if it is cached already. Call before `release_prompt`."""
        if prefix_hash in self._prefixes:
            return False
        self._prefixes[prefix_hash], self._evictable[prefix_hash] = output, None
        return True

    def release_prompt(self, prompt: Prompt, output_tokens: int, output_pages: Sequence[int]) -> None:
        self._free_pages.extend(output_pages)
        self._unreserved_page_count += count_pages(output_tokens)
        # Children become evictable before their parents, and so are evicted first.
        for prefix_hash, _ in reversed(prompt.segments):
            prefix = self._prefixes[prefix_hash]
            prefix.reference_count -= 1
            if not prefix.reference_count:
                self._evictable[prefix_hash] = None
                self._unreserved_page_count += prefix.own_page_count
