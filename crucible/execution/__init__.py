"""The choice of a sandbox, at the import path that exported lab notebooks use."""
