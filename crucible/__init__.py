"""Crucible: accuracy against test-time compute, with the verifier's compute counted."""
