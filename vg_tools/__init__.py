"""Scene-graph datasets: Visual Genome in each of its layouts, and VRD. Start from `load` or `prepare`."""

from vg_tools.dataset import Dataset
from vg_tools.graphs import SceneGraph, SceneGraphs
from vg_tools.readers.reading import Options
from vg_tools.sources import load, prepare
from vg_tools.stats import summarise
from vg_tools.vocabulary import Vocabulary, vg150

__all__ = ["Dataset", "Options", "SceneGraph", "SceneGraphs", "Vocabulary", "load", "prepare", "summarise", "vg150"]
