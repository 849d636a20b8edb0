"""A local server that shows a dataset. It reads only the pairs that a page needs."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

import msgspec

from ovt.dataset import Split, open_splits
from ovt.pages.drawing import draw_graph
from ovt.scene import Pair
from ovt.vocabulary import CHANGE_TYPES
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.pages import render_page

PAGE = 12  # pairs

_LOCAL_NAMES = ("127.0.0.1", "localhost")


class _Query(msgspec.Struct):
    split: str
    pattern: str = ""
    type: str = ""
    start: Annotated[int, msgspec.Meta(ge=0)] = 0
    moment: Literal["before", "after"] = "before"

    def page_at(self, start: int) -> dict[str, object]:
        return {"split": self.split, "pattern": self.pattern, "type": self.type, "start": start}


class Viewer(ThreadingHTTPServer):
    """Listens on this machine alone, at `url`. Port 0 takes a free one. Call `serve_forever`."""

    def __init__(self, data: StrPath | None = None, port: int = 0) -> None:
        splits = {split.name: split for split in open_splits(data, Split)}
        try:
            super().__init__((_LOCAL_NAMES[0], port), partial(_Handler, splits))
        except OSError as error:
            raise UserError(f"cannot listen on port {port}: {error.strerror}. Choose another --port") from error
        self.url = f"http://{_LOCAL_NAMES[0]}:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, splits: dict[str, Split], *arguments: Any) -> None:
        self._splits = splits
        with suppress(ConnectionError):  # the browser went on to another page
            super().__init__(*arguments)

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        # Another site can point its own name at this machine, to read the answers.
        if self.headers.get("Host", "").partition(":")[0] not in _LOCAL_NAMES:
            return self.send_error(HTTPStatus.FORBIDDEN)
        route, _, text = self.path.partition("?")
        try:
            kind, body = self._answer(route, {"split": next(iter(self._splits)), **dict(parse_qsl(text))})
        except (LookupError, OSError, UserError, msgspec.ValidationError) as error:
            return self.send_error(HTTPStatus.NOT_FOUND, explain=str(error))
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")  # the port may serve another dataset next time
        self.end_headers()
        self.wfile.write(body)
        return None

    def _answer(self, route: str, fields: dict[str, str]) -> tuple[str, bytes]:
        query = msgspec.convert(fields, _Query, strict=False)
        split = self._splits[query.split]
        if route == "/image":
            return "image/png", split.image_path(getattr(split[query.start], query.moment)).read_bytes()
        if route != "/":
            raise LookupError(route)
        return "text/html; charset=utf-8", _page(split, query, list(self._splits))


def _page(split: Split, query: _Query, splits: list[str]) -> bytes:
    earlier, found, problem = list[tuple[int, Pair]](), list[tuple[int, Pair]](), None
    try:
        found.extend(islice(_matches(split, query, range(query.start, len(split))), PAGE + 1))
        earlier.extend(islice(_matches(split, query, range(len(split))[: query.start][::-1]), PAGE))
    except UserError as error:  # what is finished can still be seen
        problem = str(error)
    return render_page(
        "ovt/viewer.html",
        name=split.root.resolve().name,
        split=split,
        splits=splits,
        types=CHANGE_TYPES,
        query=query,
        pairs=[(index, pair, draw_graph(pair.graph)) for index, pair in found[:PAGE]],
        earlier=earlier and query.page_at(earlier[-1][0]),
        later=found[PAGE:] and query.page_at(found[PAGE][0]),
        problem=problem,
    )


def _matches(split: Split, query: _Query, indices: range) -> Iterator[tuple[int, Pair]]:
    for index in indices:
        pair = split[index]
        if query.pattern in ("", pair.pattern) and query.type in ("", *(change.type for change in pair.changes)):
            yield index, pair
