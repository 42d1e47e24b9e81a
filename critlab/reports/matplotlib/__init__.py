"""Figures for print. Importing any module of this package loads Matplotlib."""
