"""Models, their trainer and their predictions. Names are imported on first use, so that `--help` never loads torch."""

from typing import TYPE_CHECKING

from sgbase.lazy import lazy_exports

if TYPE_CHECKING:
    from baselines.catalog import MODELS as MODELS
    from baselines.prediction import Predictor as Predictor
    from baselines.prediction import explain as explain
    from baselines.prediction import predict as predict
    from baselines.training import train as train

__all__, __getattr__ = lazy_exports(
    __name__, {"catalog": ["MODELS"], "prediction": ["Predictor", "explain", "predict"], "training": ["train"]}
)
