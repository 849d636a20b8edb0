"""What the settings of scene-graph models share."""

from typing import Annotated

from msgspec import Meta

Entities = Annotated[int, Meta(ge=2, le=256)]
Balance = Annotated[float, Meta(ge=0, le=1e6)]  # what a point of mean recall is worth, in points of recall

DEFAULT_DETECTOR = "runs/detector"
