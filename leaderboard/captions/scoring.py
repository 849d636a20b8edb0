"""From captions and their references to a result."""

from collections.abc import Collection
from itertools import chain, islice
from pathlib import Path

import msgspec
import numpy as np

from leaderboard.bootstrap import Group, Ratios, Resampled, resample
from leaderboard.captions import TOKENIZERS, exact, overlap, programs
from leaderboard.captions.submission import TASK, Captions
from leaderboard.ratios import breakdown, to_resample
from leaderboard.result import Result
from leaderboard.scored import Scored
from ovt.dataset import MultiChangeSplit, caption_fingerprint
from ovt.multi_change import parse_caption, read_references
from ovt.presets import preset_name
from ovt.recipe import MultiChangeRecipe
from sgbase.errors import UserError
from sgbase.files import StrPath

# Raised whenever the same captions would score differently.
PROTOCOL = 1
TRUTH_FORMAT = 1
# A longer caption is taken for a model that never stopped. ROUGE-L and METEOR take time in proportion to its square.
MAX_WORDS, MAX_LETTERS = 250, 5000


class Truth(msgspec.Struct, kw_only=True):
    """The references that are scored against. A board stores this."""

    format: int = TRUTH_FORMAT
    split: str
    recipe: MultiChangeRecipe | None  # None for references from a file
    references: dict[str, list[str]]


def score_captions(
    captions: Captions, data: StrPath | None, first: int | None = None, tokenizer: str = "none"
) -> "ScoredCaptions":
    header, split = captions.header, None
    if (source := header.data_folder(data, MultiChangeRecipe.DATASET)).is_file():
        references = {name: list(map(_one_line, own)) for name, own in read_references(source).items()}
    elif source.is_dir() or data is None:
        split = MultiChangeSplit(source, header.split)
        references = {own.id: list(own.captions) for own in split.answers()}
    else:
        raise UserError(f"--data {source} is neither a dataset's folder nor a file of reference captions")
    if (unknown := next((name for name in captions.texts if name not in references), None)) is not None:
        raise UserError(
            f"image {unknown[:80]!r}: unknown `image_id`. Those of {Path(source, header.split) if split else source} "
            f"start with {next(iter(references))[:80]!r}"
        )
    kept = dict(islice(references.items(), first))
    claimed = header.fingerprint and header.fingerprint.strip().lower()
    if claimed and claimed not in (found := [caption_fingerprint(own.items()) for own in (references, kept)]):
        raise UserError(
            f"the submission's `fingerprint` is {claimed[:80]}, but {source} has {found[0]}. "
            "The captions are for another dataset or, if they are for its start, need --first N"
        )
    truth = Truth(split=header.split, recipe=split.manifest.recipe if split else None, references=kept)
    scored = ScoredCaptions(captions, truth, tokenizer, split)
    if len(kept) < len(references):
        scored.result.protocol["first"] = first
        scored.result.notes.insert(0, f"Only the first {len(kept):,} of {len(references):,} images were scored.")
    return scored


class ScoredCaptions(Scored):
    """`split` is the dataset that `truth` came from, if that is at hand. `wanted` names the overlap metrics."""

    def __init__(
        self,
        captions: Captions,
        truth: Truth,
        tokenizer: str,
        split: MultiChangeSplit | None = None,
        wanted: Collection[str] = tuple(overlap.METRICS),
    ) -> None:
        self.captions, self.truth, self.split, header = captions, truth, split, captions.header
        given = [captions.texts.get(name, "") for name in truth.references]
        endless = [len(own) > MAX_LETTERS or len(own.split()) > MAX_WORDS for own in given]
        self.texts = ["" if too_long else _one_line(own) for own, too_long in zip(given, endless, strict=True)]
        references = [list(map(_one_line, own)) for own in truth.references.values()]
        self.counts, parsed = _count_changes(self.texts, references)
        self._scores, self.left_out = overlap.measure(*_tokenized(self.texts, references, tokenizer), wanted)
        if self.counts is None:
            self.left_out["Exact change accuracy"] = "the references are not all statements of CLEVR changes"
            if not self._scores:
                raise UserError("no metric can be given: " + "; and ".join(dict.fromkeys(self.left_out.values())))
        missing = sum(name not in captions.texts for name in truth.references)
        counts = {"scenes": len(given), "missing": missing, "endless": sum(endless)}
        counts |= {"empty": self.texts.count("") - missing - sum(endless)}
        counts |= {} if self.counts is None else {"parsed": parsed}
        found = caption_fingerprint(truth.references.items())
        self.result = Result(
            task=TASK,
            split=truth.split,
            method=header.method,
            fingerprint=found,
            data=msgspec.to_builtins({"preset": preset_name(found), "recipe": truth.recipe}),
            pictures=header.pictures or (split.manifest.pictures if split else None),
            protocol={"version": PROTOCOL, "first": None, "tokenizer": tokenizer},
            provenance=header.provenance,
            counts=counts,
            metrics=({} if self.counts is None else exact.percentages(self.counts)) | self._overlap_metrics(),
            breakdowns={} if self.counts is None else {"changes": self._by_size(self.counts)},
            notes=_notes(counts, tokenizer, self.left_out),
        )

    def _overlap_metrics(self) -> dict[str, float]:
        metrics = {name: 100 * float(np.mean(own)) for name, own in reversed(self._scores.items())}
        if "BLEU-4" in metrics:
            del metrics["BLEU-4"]
            parts, wholes = np.sum(self._scores["BLEU-4"], axis=0)
            each = overlap.bleu((parts + 1e-15) / (wholes + 1e-9)).tolist()  # pycocoevalcap's smoothing
            return {f"BLEU-{length}": 100 * own for length, own in enumerate(each, 1)} | metrics
        return metrics

    def _by_size(self, counts: np.ndarray) -> dict[str, dict[str, float]]:
        sizes = counts[:, exact.Counts._fields.index("true")].tolist()
        return breakdown(counts, sizes, sorted(set(sizes)), exact.percentages)

    def resample(self) -> Resampled:
        """All but METEOR, which is no function of sums that we hold. CIDEr keeps the whole split's word weights."""
        count, ratios, members = len(self.texts), {}, {}
        for name, own in self._scores.items():
            if isinstance(own, np.ndarray):
                parts, wholes = own.swapaxes(0, 1) if name == "BLEU-4" else (own[:, None], np.ones((count, 1)))
                ratios[name] = Ratios(slice(None), parts, wholes)
        if self.counts is not None:
            _, parts, wholes = ratios[""] = to_resample(self.counts, exact.Counts._fields, exact.RATIOS)
            sizes = self.counts[:, exact.Counts._fields.index("true")]
            members = {str(size): np.flatnonzero(sizes == size) for size in np.unique(sizes)}
            ratios |= {name: Ratios(rows, parts[rows, :1], wholes[rows, :1]) for name, rows in members.items()}
        found = dict(zip(ratios, resample(count, list(ratios.values())), strict=True))
        groups = {name: Group(len(rows), len(rows) / count, found.pop(name)[:, 0]) for name, rows in members.items()}
        metrics = dict(zip(exact.RATIOS, found.pop("").T, strict=True)) if members else {}
        for name, own in reversed(found.items()):
            metrics[name] = 100 * overlap.bleu(own / 100)[:, 3] if name == "BLEU-4" else own[:, 0]
        return Resampled(metrics, groups)


def _one_line(text: str) -> str:
    """The Java programs read a line for each caption, and take more than a newline for its end."""
    words = " ".join(text.split())
    return words if words.isprintable() else " ".join("".join(filter(str.isprintable, words)).split())


def _count_changes(texts: list[str], references: list[list[str]]) -> tuple[np.ndarray | None, int]:
    """With the number of captions that parsed. There are no counts unless each image's references agree on changes."""
    rows, parsed = [], 0
    for text, others in zip(texts, references, strict=True):
        true, *rest = set(map(parse_caption, others))
        if true is None or rest:
            return None, 0
        rows.append(exact.count_changes(true, said := parse_caption(text)))
        parsed += said is not None
    return np.array(rows, np.int64), parsed


def _tokenized(texts: list[str], references: list[list[str]], tokenizer: str) -> tuple[list[str], list[list[str]]]:
    if tokenizer not in TOKENIZERS:
        raise UserError(f"unknown tokenizer {tokenizer!r}: choose {' or '.join(TOKENIZERS)}")
    if any(len(own) > MAX_LETTERS for own in chain(*references)):
        raise UserError(f"a reference caption is longer than the limit of {MAX_LETTERS:,} characters")
    if tokenizer == "ptb":
        try:
            lines = iter(programs.ptb_tokenize([*texts, *chain(*references)]))
        except programs.Unavailable as error:
            raise programs.Unavailable(f"the PTB tokenizer cannot run: {error}") from error
        texts, references = list(islice(lines, len(texts))), [list(islice(lines, len(own))) for own in references]
    if not all(chain(*references)):
        raise UserError("a reference caption has no words")
    return texts, references


def _notes(counts: dict[str, int], tokenizer: str, left_out: dict[str, str]) -> list[str]:
    total = counts["scenes"]
    kinds = {"missing": "are missing", "empty": "are empty", "endless": f"run past {MAX_WORDS} words"}
    notes = [f"Tokenizer: {tokenizer}. {TOKENIZERS[tokenizer]}"]
    notes += [
        f"{counts[name]:,} of {total:,} captions {how}, and count as wrong."
        for name, how in kinds.items()
        if counts[name]
    ]
    if counts.get("parsed", total) < total:
        notes.append(
            f"{counts['parsed']:,} of {total:,} captions parsed, as one change in each sentence up to a full stop. "
            "The others count as wrong in the exact metrics."
        )
    for why in dict.fromkeys(left_out.values()):
        names = [name for name, own in left_out.items() if own == why]
        notes.append(f"{', '.join(names)} {'are' if names[1:] else 'is'} left out: {why}.")
    return notes
