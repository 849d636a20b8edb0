"""HTML pages that need nothing from outside. A template is named `<package>/<file>`, and lies in its `pages` folder."""

import base64
import io
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import jinja2

if TYPE_CHECKING:
    from PIL import Image


def render_page(template: str, **context: object) -> bytes:
    """Every value is escaped. Styles and scripts are included in the page."""
    return _environment().get_template(template).render(context).encode(errors="replace")


def embedded(image: "Image.Image", kind: str = "png", **options: object) -> str:
    """A picture as a data URL."""
    image.save(file := io.BytesIO(), kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


@cache
def _environment() -> jinja2.Environment:
    def source(name: str) -> str:
        package, file = name.split("/")
        return files(f"{package}.pages").joinpath(file).read_text("utf-8")

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(source),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"points": "{:.1f}".format, "whole": "{:,.0f}".format}
    return environment
