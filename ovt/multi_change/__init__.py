"""CLEVR-Multi-Change (Qiu et al., ICCV 2021), regenerated: unordered changes, told in captions."""

from ovt.multi_change.annotations import read_references
from ovt.multi_change.captions import parse_caption, write_caption
from ovt.multi_change.records import Change

__all__ = ["Change", "parse_caption", "read_references", "write_caption"]
