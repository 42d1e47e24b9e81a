"""A comparison written out: as figures, tables, a report, a bundle or text for a terminal."""
