"""The floor of OVT's leaderboard: a model that never sees the images."""

import random

from leaderboard.ovt.submission import write_submission
from ovt.dataset import Split
from ovt.recipe import pair_id
from sgbase.files import StrPath


def write_chance_submission(path: StrPath, data: StrPath | None = None, seed: int = 0) -> None:
    """Answer each test scene with the graph of a random train pair."""
    train, test = Split(data, "train"), Split(data, "test")
    graphs = [answer.graph for answer in train.answers()]
    uniform = random.Random(seed).random
    answers = {pair_id("test", index): graphs[int(uniform() * len(graphs))] for index in range(len(test))}
    provenance = {
        "recipe": "chance",
        "seed": seed,
        "data": train.fingerprint(),
        "supervision": "graph",
        "compute": [],
    }
    write_submission(path, answers, test, "Chance (train graphs, drawn at random)", provenance)
