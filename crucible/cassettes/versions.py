"""The installed graders' versions. They are defined here so that replay detects outdated grades with no grader loaded.

Raise one with any change that could alter a verdict or a canonical form.
"""

from crucible.core import GraderName

GRADER_VERSIONS: dict[GraderName, str] = {"answer": "5", "code": "code-3", "proof": "ratings-1", "game": "games-3"}
