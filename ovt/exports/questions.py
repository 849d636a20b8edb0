"""The test split as questions for vision-language models, with solved examples from the train split."""

from pathlib import Path

import msgspec

from ovt.dataset import Split
from ovt.exports.destination import Draft, drafting, write_files
from ovt.exports.prompt import PROMPT, PROMPT_VERSION, answer_schema
from ovt.exports.source import estimated_bytes, open_source, stored_pairs
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import write_json

FORMAT = 1

_README = """\
# OVT for vision-language models

{origin}

| File | What it holds |
|---|---|
| `prompt.txt` | Version {version} of the instructions. Send them with the before image, then the after image |
| `schema.json` | A JSON Schema of the answer, for constrained decoding |
| `examples.jsonl` | {examples:,} solved pairs from the train split: `id`, `before`, `after` and `answer` |
| `questions.jsonl` | The test pairs: `id`, `before` and `after`. No test answer is in this folder |
| `submission.json` | A submission with no scenes yet |

Image paths start from this folder. Copy `submission.json` to another folder, name your `method`, and add
`{{"id": ..., "text": the model's reply}}` to `scenes` for each question. Then run:

    sgbench evaluate YOUR_FILE --data DATASET{first}

Report the prompt's version and the number of examples shown with a score.
"""


def export_prompts(
    data: StrPath | None = None,
    out: StrPath | None = None,
    *,
    pairs: int | None = None,
    examples: int | None = None,
    quiet: bool = False,
) -> Path:
    """Write the prompt, the answer's schema, examples, and the test images with no answers. Returns the folder.

    `out` defaults to `<data>-prompts`. `pairs` takes only the first pairs, divided 4:1 as by `ovt render`.
    The examples are the first train pairs: by default one of each pattern, as far as the dataset has them.
    """
    source = open_source(data, pairs)
    if "test" not in source:
        raise UserError("the questions are the test split, and there is none. It takes one pair in five")
    test = source["test"]
    splits = {**_example_split(test, examples), "test": test}
    size = sum(map(estimated_bytes, splits.values()))
    with drafting("prompts", FORMAT, splits, out, size=size, quiet=quiet) as draft:
        _write_pairs(draft, "examples.jsonl", splits.get("train"))
        _write_pairs(draft, "questions.jsonl", test)
        (draft.folder / "prompt.txt").write_bytes(PROMPT.encode())
        write_json(draft.folder / "schema.json", answer_schema(), indent=2)
        _describe(draft, test, len(splits.get("train", ())))
    return draft.out


def _example_split(test: Split, count: int | None) -> dict[str, Split]:
    available = test.manifest.pairs.get("train", 0)
    if count is None:
        count = min(len(test.manifest.recipe.patterns), available)
    if not 0 <= count <= available:
        raise UserError(f"cannot give {count:,} examples: {test.root} has {available:,} train pairs")
    return {"train": Split(test.root, "train", count)} if count else {}


def _write_pairs(draft: Draft, name: str, split: Split | None) -> None:
    with (draft.folder / name).open("wb") as file:
        if split is None:
            return
        for pair, files in stored_pairs(split, draft.advance):
            write_files(draft.folder / "images", files)
            line = {"id": pair.id, "before": f"images/{pair.before.image}", "after": f"images/{pair.after.image}"}
            answer = {"answer": pair.graph} if split.name == "train" else {}
            file.write(msgspec.json.encode({**line, **answer}) + b"\n")


def _describe(draft: Draft, test: Split, examples: int) -> None:
    summary = draft.summary
    summary.counts.update(prompt_version=PROMPT_VERSION, examples=examples, questions=len(test))
    provenance = {"recipe": f"OVT prompt version {PROMPT_VERSION}"}
    submission = {**test.submission_header(), "method": None, "provenance": provenance, "scenes": []}
    write_json(draft.folder / "submission.json", submission, indent=2)
    first = f" --first {len(test)}" if len(test) < test.manifest.pairs["test"] else ""
    text = _README.format(origin=summary.origin(), version=PROMPT_VERSION, examples=examples, first=first)
    (draft.folder / "README.md").write_text(text, encoding="utf-8")
