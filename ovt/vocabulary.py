"""The names that OVT's answers are made of."""

COLORS = ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow")
MATERIALS = ("rubber", "metal")
SHAPES = ("cube", "cylinder", "sphere")
IDENTITIES = tuple(f"{color} {material} {shape}" for color in COLORS for material in MATERIALS for shape in SHAPES)

GROUND = "ground"
NONE = "none"  # where an added object comes from, and where a deleted one goes
NAMES = (*IDENTITIES, GROUND, NONE)

ADD, DELETE, MOVE = CHANGE_TYPES = ("add", "delete", "move")

# Part of the scoring protocol: a longer list would change scores.
SYNONYMS = {"grey": "gray", "ball": "sphere", "metallic": "metal"}


def plain_words(text: str) -> list[str]:
    """The words of `text` in lower case, with synonyms replaced."""
    words = text.lower().split()
    return words if SYNONYMS.keys().isdisjoint(words) else [SYNONYMS.get(word, word) for word in words]
