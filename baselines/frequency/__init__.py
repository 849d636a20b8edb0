"""The frequency prior (Zellers et al.), which is the floor of every scene-graph table."""
