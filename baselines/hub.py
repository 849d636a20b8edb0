"""Pretrained models from Hugging Face."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sgbase.errors import UserError

_DAY = 24 * 3600


@contextmanager
def _downloading(name: str, advice: str = "") -> Iterator[None]:
    from huggingface_hub import constants

    # Behind a mirror, HF_HUB_ETAG_TIMEOUT may be set to years. The client overflows epoll past 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY)
    try:
        yield
    except Exception as error:  # the hub's client raises many kinds
        reason = " ".join(str(error).split())[:200]
        raise UserError(
            f"could not get the pretrained weights of {name} ({reason}). Connect to huggingface.co{advice}"
        ) from error


def make_resnet(name: str, pretrained: bool = True, **options: Any) -> Any:
    """An ImageNet ResNet, by its name in timm."""
    import timm

    with _downloading(name, ", or name another ResNet, such as --set backbone=resnet50.a1_in1k"):
        return timm.create_model(name, pretrained=pretrained, **options)


def pretrained(kind: str, name: str, **options: Any) -> Any:
    """`kind` is a class of `transformers`. Code that comes with a model is never run."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _downloading(name):
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
