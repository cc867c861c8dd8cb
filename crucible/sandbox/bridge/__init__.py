"""Remote calls between the tests' process and the solution's process.

This package runs inside the sandboxes as the top-level package `bridge`. It imports no other Crucible module.
"""
