"""What a vision-language model is asked, and the form of its answer."""

from typing import Any

from ovt.vocabulary import CHANGE_TYPES, COLORS, IDENTITIES, MATERIALS, NAMES, SHAPES

# Scores depend on the wording, so this is raised with every edit to the prompt or the schema.
PROMPT_VERSION = 1

PROMPT = f"""\
You are given two images of the same scene: first BEFORE, then AFTER. In between, some objects were added, deleted or \
moved. List those changes, and the order that they need.

OBJECTS
Name an object by three words: "<color> <material> <shape>".
- color: {", ".join(COLORS)}
- material: {", ".join(MATERIALS)} (rubber is matte; metal is shiny and reflects its surroundings)
- shape: {", ".join(SHAPES)}
No two objects have the same name, so a name that fits in both images is one object. Each object stands on the ground \
or on one other object, and carries at most one. Any shape can carry another, even a sphere.

CHANGES
The camera and the lights differ between the images. That is no change: judge positions on the ground, and not in the \
frame. An object is unchanged if it stands on the same object, or on the same spot of ground, in both images.
A change has a "type", an "object", and "from" and "to", which name what is directly underneath the object in BEFORE \
and in AFTER: another object, "ground" or "none".
- "add": the object is only in AFTER. "from" is "none".
- "delete": the object is only in BEFORE. "to" is "none".
- "move": the object is in both, in different places. A move to another spot of ground is from "ground" to "ground".
An object put on the ground takes either exactly the spot that another one left, or a spot well clear of all others.

ORDER
Changes happen one at a time. Each object changes at most once, and only while nothing stands on it, so a stack never \
moves as a whole. Change A must come before change B when any of these holds:
1. In BEFORE, A's object stands directly on B's object.
2. B puts its object directly on A's object.
3. B puts its object where A's object was in BEFORE: directly on the same object, or on the same spot of ground.
Nothing else orders two changes. Leave out every pair that follows from the others: if A must come before B, and B \
before C, then do not list A before C, even if a rule gives it. The same holds for longer chains.

ANSWER
Reply with one JSON object. "changes" lists each change once, in any order. "order" lists pairs [a, b] of positions in \
"changes", counted from 0, where change a must come before change b. It is [] if no change waits for another.

For example, say that in BEFORE a red metal cube stands on a blue rubber cylinder. In AFTER the cube is on a new spot \
of ground, the cylinder is gone, and a new green rubber sphere stands where the cylinder was. The answer is:
{{"changes": [\
{{"type": "move", "object": "red metal cube", "from": "blue rubber cylinder", "to": "ground"}}, \
{{"type": "add", "object": "green rubber sphere", "from": "none", "to": "ground"}}, \
{{"type": "delete", "object": "blue rubber cylinder", "from": "ground", "to": "none"}}], \
"order": [[0, 2], [2, 1]]}}
"""


def answer_schema() -> dict[str, Any]:
    """A JSON Schema of an answer. It keeps to plain keywords, since constrained decoders support few others."""
    change = _record(type=_word(CHANGE_TYPES), object=_word(IDENTITIES), **{"from": _word(NAMES), "to": _word(NAMES)})
    edge = {"type": "array", "items": {"type": "integer", "minimum": 0}, "minItems": 2, "maxItems": 2}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"ovt_answer_v{PROMPT_VERSION}",
        **_record(changes={"type": "array", "items": change}, order={"type": "array", "items": edge}),
    }


def _word(choices: tuple[str, ...]) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


def _record(**fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
