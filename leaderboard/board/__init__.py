"""A leaderboard: a folder of `<benchmark>/<name>/` entries, which anyone can score again."""

# What a model learned from. Each kind is ranked apart.
SUPERVISIONS = {
    "graph": "Trained on graphs",
    "scene": "Trained on scene labels",
    "zero-shot": "Zero-shot",
    "human": "People",
    "oracle": "Given the answers",
}
