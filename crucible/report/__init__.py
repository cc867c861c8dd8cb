"""Formatting, tables and plots of estimates, and the runners that build notebooks and the paper."""
