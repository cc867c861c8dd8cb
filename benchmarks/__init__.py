"""Speed and agreement against peers, as ratios in one run. Not part of the installed package."""
