"""The Java programs that come with pycocoevalcap: the PTB tokenizer, METEOR and SPICE.

The first two are started here, because its wrappers write into their own package, and hang if Java dies.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sgbase.errors import UserError
from sgbase.parallel import usable_workers

INSTALL = "pip install '.[captions]'"

_CORENLP = ("spice/lib/stanford-corenlp-3.6.0.jar", "spice/lib/stanford-corenlp-3.6.0-models.jar")
_JAVA = ("java", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US")
_METEOR_SHARE = 3000  # captions, which take about as long as starting another process does
_MAX_METEORS = 4  # each takes up to 2 GB

References = Sequence[Sequence[str]]


class Unavailable(UserError):
    """Why a metric cannot be given."""


def package_file(name: str = "") -> Path:
    if (spec := find_spec("pycocoevalcap")) is None:
        raise Unavailable(f"pycocoevalcap is not installed. In the project's folder, run: {INSTALL}")
    path = Path(next(iter(spec.submodule_search_locations or ())), name)
    if name and not path.is_file():
        raise Unavailable(f"there is no {name} in the pycocoevalcap package")
    return path


def _need_java() -> None:
    if not shutil.which("java"):
        raise Unavailable("there is no `java` on the PATH")


def ptb_tokenize(lines: list[str]) -> list[str]:
    """In lower case, and without punctuation. No line may hold a line break of any kind."""
    jar = package_file("tokenizer/stanford-corenlp-3.4.1.jar")
    _need_java()
    from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS

    command = [*_JAVA, "-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    done = subprocess.run(command, input="".join(f"{own}\n" for own in lines).encode(), capture_output=True)
    tokenized = done.stdout.decode().split("\n")[:-1]
    if done.returncode or len(tokenized) != len(lines):
        raise Unavailable(f"it gave {len(tokenized):,} lines for {len(lines):,} ({_last_words(done.stderr)})")
    dropped = set(PUNCTUATIONS)
    return [" ".join(word for word in own.rstrip().split(" ") if word not in dropped) for own in tokenized]


def meteor(captions: Sequence[str], references: References) -> float:
    """Of all the captions together, by several processes if there are many. No text may hold a line break."""
    jar = package_file("meteor/meteor-1.5.jar")
    package_file("meteor/data/paraphrase-en.gz")
    _need_java()
    requests = [["SCORE", *others, own] for own, others in zip(captions, references, strict=True)]
    count = min(max(len(requests) // _METEOR_SHARE, 1), usable_workers(), _MAX_METEORS)
    size = -(-len(requests) // count)
    with ThreadPoolExecutor(count) as pool, ExitStack() as stack:
        meteors = [stack.enter_context(closing(_Meteor(jar))) for _ in range(count)]
        shares = pool.map(lambda at: [*map(meteors[at].ask, requests[at * size : (at + 1) * size])], range(count))
        return float(meteors[0].ask(["EVAL", *chain(*shares)], len(requests) + 1))


class _Meteor:
    def __init__(self, jar: Path) -> None:
        # The serial collector leaves the other cores to the other processes.
        command = [
            *_JAVA,
            "-XX:+UseSerialGC",
            "-Xms1500M",
            "-Xmx2G",
            "-jar",
            str(jar),
            "-",
            "-",
            "-stdio",
            "-l",
            "en",
            "-norm",
        ]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._java: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, encoding="utf-8"
        )

    def ask(self, fields: Sequence[str], lines: int = 1) -> str:
        """The last of the reply's lines."""
        with suppress(BrokenPipeError):
            print(" ||| ".join(own.replace("|||", "") for own in fields), file=self._java.stdin, flush=True)
        if not (reply := [self._java.stdout.readline() for _ in range(lines)][-1].strip())[:1].isdigit():
            self._log.seek(0)
            raise Unavailable(f"Java failed ({_last_words(self._log.read() or reply.encode())})")
        return reply

    def close(self) -> None:
        self._java.kill()
        with suppress(OSError):
            self._java.communicate()
        self._log.close()


def spice(captions: Sequence[str], references: References) -> np.ndarray:
    """Each caption's F-score."""
    package_file()
    try:
        for name in _CORENLP:  # which pycocoevalcap would start to download
            package_file(name)
    except Unavailable as error:
        raise Unavailable(
            "it needs CoreNLP 3.6, which `python -m pycocoevalcap.spice.get_stanford_models` downloads, and Java 8"
        ) from error
    _need_java()
    from pycocoevalcap.spice.spice import Spice

    try:
        _, each = Spice().compute_score(
            dict(enumerate(map(list, references))), dict(enumerate(map(list, zip(captions))))
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise Unavailable("its Java program failed, as it is known to on Java 16 and later") from error
    return np.nan_to_num([own["All"]["f"] for own in each])


def _last_words(log: bytes) -> str:
    lines = [own for own in log.decode(errors="replace").splitlines() if own.strip() and not own.startswith("\t")]
    return lines[-1][:200] if lines else "no message"
