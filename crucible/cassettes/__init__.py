"""The on-disk format of recorded calls."""
