"""Verify every value in the paper, and trace any one of them to its recorded runs."""
