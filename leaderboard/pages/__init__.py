"""The report on one file, and the site of a board."""
