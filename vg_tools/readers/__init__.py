"""One reader for each file layout. Each gives a `Reading`, which `vg_tools.load` checks and makes a dataset of."""
