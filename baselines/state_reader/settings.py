"""The state reader's options and recipes."""

from baselines.settings import Settings, Width


class StateReaderSettings(Settings, frozen=True, kw_only=True):
    width: Width = 64  # channels at an eighth of the picture's size
    batch_norm: bool = True


RECIPES = {
    "small": StateReaderSettings(steps=10_000, batch=8, learning_rate=4e-3, examples=30_000, validations=5),
    # No paper describes this model. This is its size for a GPU.
    "paper": StateReaderSettings(steps=10_000, batch=64, learning_rate=3e-3, width=128, validations=5),
}
