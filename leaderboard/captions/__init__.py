"""Scoring captions."""

TOKENIZERS = {
    "none": "Words are split at spaces, so case and punctuation count, as in CLEVR-Multi-Change's paper.",
    "ptb": "Case and punctuation are dropped, as in COCO's evaluation.",
}
