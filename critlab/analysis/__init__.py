"""From the points of runs to curves, scores and verdicts. docs/comparing.md defines them."""
