"""A replayed study as tables, and the stored copies of those tables."""
