"""A page on which a person answers pairs, and saves a submission. It holds their pictures, and none of their labels."""

from PIL import Image

from ovt.dataset import Split
from ovt.vocabulary import COLORS, IDENTITIES
from sgbase.errors import UserError
from sgbase.files import StrPath, check_page_name, write_atomic
from sgbase.pages import embedded, render_page

MAX_PAIRS = 1000


def write_quiz(data: StrPath | None = None, out: StrPath = "quiz.html", pairs: int = 30) -> int:
    """Ask the first `pairs` of the test split, or all if it has fewer. Returns their number, for `--first`."""
    if not 1 <= pairs <= MAX_PAIRS:
        raise UserError(f"a quiz holds from 1 to {MAX_PAIRS:,} pairs, not {pairs:,}")
    check_page_name(out)
    split = Split(data, "test", min(pairs, len(Split(data, "test"))))
    questions = [
        {"id": pair.id, "images": [embedded(Image.fromarray(split.image(own))) for own in (pair.before, pair.after)]}
        for pair in split
    ]
    header = {**split.submission_header(), "provenance": {"supervision": "human"}}
    names = {color: [name for name in IDENTITIES if name.startswith(color)] for color in COLORS}
    write_atomic(out, render_page("ovt/quiz.html", questions=questions, header=header, names=names))
    return len(split)
