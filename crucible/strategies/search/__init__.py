"""Sampling and tree-search strategies, one in each module."""
