"""Pages that show pairs."""
