"""Models, their trainer and their predictions. Names are imported on first use, so that `--help` never loads torch."""

from typing import TYPE_CHECKING

from sgbase.lazy import lazy_exports

if TYPE_CHECKING:
    from baselines.catalog import MODELS as MODELS
    from baselines.is_ggt.sweeps import sweep_ablations as sweep_ablations
    from baselines.is_ggt.sweeps import sweep_edges as sweep_edges
    from baselines.pairs.dataset import PairDataset as PairDataset
    from baselines.pairs.prediction import Predictor as Predictor
    from baselines.pairs.prediction import explain as explain
    from baselines.prediction import predict as predict
    from baselines.scene_graphs.describing import describe as describe
    from baselines.scene_graphs.entities import write_entities as write_entities
    from baselines.training import train as train

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "catalog": ["MODELS"],
        "is_ggt.sweeps": ["sweep_ablations", "sweep_edges"],
        "pairs.dataset": ["PairDataset"],
        "pairs.prediction": ["Predictor", "explain"],
        "prediction": ["predict"],
        "scene_graphs.describing": ["describe"],
        "scene_graphs.entities": ["write_entities"],
        "training": ["train"],
    },
)
