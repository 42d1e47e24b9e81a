"""Figures for a screen, as the plain dicts that Plotly draws."""
