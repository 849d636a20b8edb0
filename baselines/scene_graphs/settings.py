"""What the settings of scene-graph models share."""

from typing import Annotated

from msgspec import Meta

Entities = Annotated[int, Meta(ge=2, le=256)]
Exponent = Annotated[float, Meta(ge=0, le=2)]

DEFAULT_DETECTOR = "runs/detector"
