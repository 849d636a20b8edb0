"""The fixed choices behind every scene-graph number. `docs/scene-graph-protocol.md` explains each."""

from typing import Literal, get_args

Task = Literal["predcls", "sgcls", "sgdet"]
TASKS: tuple[Task, ...] = get_args(Task)

# Raise this with any change that can alter a number.
VERSION = 1

MIN_IOU = 0.5
RECALL_CUTS = (20, 50, 100)
GRAPH_CUTS = (10, 20, 50, 100, 250, 500, 750, 1000)

MAX_RELATIONS = 2_000_000  # in one image; every predicate of every pair of 200 boxes is 1,990,000
