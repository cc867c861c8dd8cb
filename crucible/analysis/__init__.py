"""Estimators: pure functions from tables to tables. The problem is the sampling unit of every interval."""
