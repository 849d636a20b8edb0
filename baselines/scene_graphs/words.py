"""Word vectors for class names, from a GloVe or Numberbatch text file, or from a text encoder."""

import gzip
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from baselines.hub import pretrained
from sgbase.console import note
from sgbase.errors import UserError
from vg_tools.vocabulary import name_key

MAX_WIDTH = 4096

_HUB = "hf:"
_ENGLISH = "/c/en/"  # the start of a term in the multilingual Numberbatch
_LONGEST_LINE = 64 * MAX_WIDTH


def word_vectors(source: str, names: Sequence[str]) -> np.ndarray:
    """(names, width), from a file, or from `hf:` and a text encoder's name on Hugging Face."""
    if source.startswith(_HUB):
        return _encode(source.removeprefix(_HUB), names)
    if not (path := Path(source).expanduser()).exists():
        raise UserError(
            f"there is no {path}. Use --set vectors= with a GloVe or Numberbatch file, hf:MODEL or `learned`"
        )
    return read_word_vectors(path, names)


def _encode(model: str, names: Sequence[str]) -> np.ndarray:
    """Each name's mean token, less what all names share."""
    tokenizer, network = pretrained("AutoTokenizer", model), pretrained("AutoModel", model, use_safetensors=True)
    with torch.inference_mode():
        states = (network(**tokenizer(name, return_tensors="pt")).last_hidden_state for name in names)
        vectors = np.stack([own[0].float().mean(0).numpy() for own in states])
    return vectors - vectors.mean(0) * (len(names) > 1)


def read_word_vectors(path: Path, names: Sequence[str]) -> np.ndarray:
    """(names, width). A name of several words takes its phrase's vector, or else the mean of its words'.

    A name with no known word gets zeros, and a note.
    """
    words = [re.split("[ -]", name_key(name)) for name in names]
    phrases = [["_".join(own), "-".join(own)] for own in words]
    table = _read_terms(path, {term for own in (*words, *phrases) for term in own})
    if not table:
        raise UserError(f"{path} has none of the class names, such as {names[0]!r}. Is it a GloVe or Numberbatch file?")
    vectors = np.zeros((len(names), len(next(iter(table.values())))), np.float32)
    for row, (parts, joined) in enumerate(zip(words, phrases, strict=True)):
        if found := [table[own] for own in joined if own in table][:1] or [table[own] for own in parts if own in table]:
            vectors[row] = np.mean(found, 0)
    if unknown := [name for name, vector in zip(names, vectors, strict=True) if not vector.any()]:
        note(f"{path} has no vector for {', '.join(unknown)}, so these are learned from nothing.")
    return vectors


def _read_terms(path: Path, wanted: set[str]) -> dict[str, np.ndarray]:
    table: dict[str, np.ndarray] = {}
    width = 0
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                term, *rest = line.split(maxsplit=1) or [""]
                term = term.removeprefix(_ENGLISH)
                if term not in wanted or term in table:
                    continue
                fields = rest[0].split() if rest else []
                # GloVe 840B has terms with spaces in them, such as "at name@domain.com".
                if width and len(fields) > width and not re.match(r"[-+.\d]", fields[0]):
                    continue
                width = width or len(fields)
                table[term] = _vector(fields, width, f"{path}: line {number:,}")
    except (UnicodeDecodeError, EOFError, gzip.BadGzipFile) as error:
        raise UserError(f"{path} is not a whole UTF-8 text file of word vectors ({error})") from error
    return table


def _vector(fields: list[str], width: int, where: str) -> np.ndarray:
    if len(fields) != width or not 0 < width <= MAX_WIDTH:
        raise UserError(f"{where} has {len(fields):,} numbers. Every line must have as many, from 1 to {MAX_WIDTH:,}")
    try:
        return np.asarray_chkfinite(fields, np.float32)
    except ValueError as error:
        raise UserError(f"{where}: {error}") from error
