"""Models from Hugging Face."""

from typing import Any

from sgbase.errors import UserError


def pretrained(kind: str, name: str, **options: Any) -> Any:
    """`kind` is a class of `transformers`. Code that comes with a model is never run."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # the hub's client raises many kinds
        raise UserError(f"could not get {name} from huggingface.co ({' '.join(str(error).split())[:200]})") from error
