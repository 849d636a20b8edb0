"""A dataset in the forms that other tools read. Each export is a folder of its own, which needs no other."""
