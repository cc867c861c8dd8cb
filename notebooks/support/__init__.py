"""Estimators, plots, tables and sentences that only this paper uses. The package is not in the wheel."""
