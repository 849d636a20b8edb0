"""From a recipe to pairs of scenes."""
