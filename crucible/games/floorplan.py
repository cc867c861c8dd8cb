"""The game `floorplan`: place blocks on a grid with no overlap, under a bound on the total wire length."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from string import ascii_uppercase as BLOCK_NAMES

from crucible.core import CrucibleError

GRID_SIZE = 4
BLOCK_SHAPES = ((1, 1), (1, 2), (2, 1))
BOUND_SAMPLE_COUNT = 12
"""The bound is the minimum wire length of this many random placements, so every instance is solvable."""

type Cell = tuple[int, int]


@dataclass(frozen=True)
class Floorplan:
    """A `Game` state. The class name and the field names are hashed into request keys, through `repr`."""

    shapes: tuple[tuple[int, int], ...]
    """The height and width of each block."""
    wires: tuple[tuple[int, int], ...]
    """Pairs of block indexes, the smaller first."""
    bound: int
    """The maximum total wire length of a solution."""
    corners: tuple[Cell, ...] = ()
    """The top left cell of each placed block. Blocks are placed in index order."""

    def question(self) -> str:
        blocks = ", ".join(
            f"{name} is {height} tall and {width} wide"
            for name, (height, width) in zip(BLOCK_NAMES, self.shapes, strict=False)
        )
        wires = ", ".join(f"{BLOCK_NAMES[first]} to {BLOCK_NAMES[second]}" for first, second in self.wires)
        return (
            f"Place blocks on a grid of {GRID_SIZE} rows and {GRID_SIZE} columns, with no overlap. {blocks}. "
            f"A block's place is its top left cell. Wires join {wires}. A wire's length is the difference in rows plus "
            f"the difference in columns between two places. The wires' total length must be at most {self.bound}."
        )

    def state(self) -> str:
        placed = "; ".join(_format_action(BLOCK_NAMES[block], *corner) for block, corner in enumerate(self.corners))
        return f"Placed so far: {placed or 'nothing'}. Where does {BLOCK_NAMES[len(self.corners)]} go?"

    def actions(self) -> list[str]:
        if (block := len(self.corners)) == len(self.shapes):
            return []
        occupied = {cell for index, corner in enumerate(self.corners) for cell in self._get_cells(index, corner)}
        rows, columns = (range(1, GRID_SIZE + 2 - extent) for extent in self.shapes[block])
        return [
            _format_action(BLOCK_NAMES[block], *corner)
            for corner in product(rows, columns)
            if occupied.isdisjoint(self._get_cells(block, corner))
        ]

    def apply(self, action: str) -> Floorplan:
        row, column = map(int, re.findall(r"\d", action))
        return replace(self, corners=(*self.corners, (row, column)))

    def feedback(self) -> float:
        if self.wire_length > self.bound:
            return 0
        if len(self.corners) == len(self.shapes):
            return 1
        return (1 - self.wire_length / (self.bound + 1)) / 2 if self.actions() else 0

    def actions_in(self, text: str) -> list[str]:
        """Return the last position that `text` gives for each block, as a name followed by a row and a column."""
        names = BLOCK_NAMES[: len(self.shapes)]
        before_row = rf"(?:(?!\b[{names}]\b)[^\d\n-]){{1,40}}"
        before_column = r"(?:, ?| |\W+(?i:and\W+)?(?i:col)\w*\W*)"
        matches = re.findall(rf"\b([{names}])\b{before_row}(\d+){before_column}(\d+)", text)
        positions = {name: position for name, *position in matches}
        return [_format_action(name, *positions[name]) for name in sorted(positions)]

    @property
    def wire_length(self) -> int:
        """The total Manhattan length of the wires whose blocks are both placed."""
        corners = self.corners
        endpoints = ((corners[first], corners[second]) for first, second in self.wires if second < len(corners))
        return sum(abs(start[0] - end[0]) + abs(start[1] - end[1]) for start, end in endpoints)

    def _get_cells(self, block: int, corner: Cell) -> Iterator[Cell]:
        (row, column), (height, width) = corner, self.shapes[block]
        return product(range(row, row + height), range(column, column + width))


def _format_action(name: str, row: int | str, column: int | str) -> str:
    return f"{name}: row {row}, column {column}"


def new(random: Random, size: int) -> Floorplan:
    """Return `size` unplaced blocks, wired by a random spanning tree and one more random wire."""
    if not 2 <= size <= 5:
        raise CrucibleError(f"The game floorplan requires a size of 2 to 5 blocks; got problems.size={size}.")
    wires = {(random.randrange(block), block) for block in range(1, size)}
    first, second = sorted(random.sample(range(size), 2))
    wires.add((first, second))
    initial = Floorplan(tuple(random.choice(BLOCK_SHAPES) for _ in range(size)), tuple(sorted(wires)), 0)
    wire_lengths: list[int] = []
    while len(wire_lengths) < BOUND_SAMPLE_COUNT:
        game = initial
        while actions := game.actions():
            game = game.apply(random.choice(actions))
        if len(game.corners) == size:
            wire_lengths.append(game.wire_length)
    return replace(initial, bound=min(wire_lengths))
