"""A study as a reader sees it: the runs selected, the view of them, and the data of its plots."""
