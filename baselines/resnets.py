"""ImageNet ResNets, by their names in timm."""

from typing import Any

from sgbase.errors import UserError


def make_resnet(name: str, pretrained: bool = True, **options: Any) -> Any:
    import timm

    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # the hub's client raises many kinds
        raise UserError(
            f"could not get the pretrained weights of {name} ({' '.join(str(error).split())[:200]}). "
            "Connect to huggingface.co, or name another ResNet, such as --set backbone=resnet50.a1_in1k"
        ) from error
