"""Tables of exchange rates."""

from collections.abc import Mapping

import pandas as pd

from crucible.report.tables import format_series_names
from support.sentences import format_rate, format_teraflops


def label_rates(rates: pd.DataFrame, study: str, labels: Mapping[str, str]) -> pd.DataFrame:
    """Return the rows of `rates` that have a rate, with `study` and, in the column line, the series' display name."""
    return rates.assign(study=study, line=format_series_names(rates, labels)).dropna(subset="rate")


def format_rate_table(rates: pd.DataFrame) -> pd.DataFrame:
    """Format `rates` from `label_rates` for display."""
    cost_ranges = zip(rates["least"], rates["most"], strict=True)
    return pd.DataFrame(
        {
            "Study": rates["study"],
            "Strategy": rates["line"],
            "Points a doubling": rates.apply(format_rate, axis=1),
            "TFLOPs": [" to ".join(dict.fromkeys(map(format_teraflops, bounds))) for bounds in cost_ranges],
            "Problems": rates["problems"].astype(str),
        }
    )
