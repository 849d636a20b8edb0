"""The choices that scoring a scene-graph file leaves to the user."""

from dataclasses import dataclass

from sgbase.files import StrPath


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each is the option of `sgbench evaluate` that bears its name; `detection_map` is `--map`."""

    zero_shot: StrPath | None = None  # a file of triplets, in place of those that the train split lacks
    detection_map: bool = False  # also give the detector's mAP at IoU 0.5
    split: str | None = None  # for files that do not say; by default, test
    task: str | None = None  # for files that do not say; by default, what their contents show
    resized: tuple[int, int] | None = None  # custom_prediction.json: the short side and the longest side allowed
