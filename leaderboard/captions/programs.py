"""The Java programs that come with pycocoevalcap: the PTB tokenizer, METEOR and SPICE.

The first two are started here, because its wrappers write into their own package, and hang if Java dies.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from sgbase.errors import UserError

INSTALL = "pip install '.[captions]'"

_CORENLP = ("spice/lib/stanford-corenlp-3.6.0.jar", "spice/lib/stanford-corenlp-3.6.0-models.jar")
_JAVA = ("java", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US")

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
    """Of all the captions together. No text may hold a line break."""
    jar = package_file("meteor/meteor-1.5.jar")
    package_file("meteor/data/paraphrase-en.gz")
    _need_java()
    # The serial collector leaves the other cores to the other metrics.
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
    with tempfile.TemporaryFile() as log:
        java = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, encoding="utf-8")
        assert java.stdin and java.stdout
        requests, replies = java.stdin, java.stdout

        def ask(fields: Sequence[str], lines: int = 1) -> str:
            print(" ||| ".join(own.replace("|||", "") for own in fields), file=requests, flush=True)
            return [replies.readline() for _ in range(lines)][-1].strip()

        try:
            stats = [ask(["SCORE", *others, own]) for own, others in zip(captions, references, strict=True)]
            return float(ask(["EVAL", *stats], len(stats) + 1))
        except (OSError, ValueError) as error:
            log.seek(0)
            raise Unavailable(f"Java failed ({_last_words(log.read())})") from error
        finally:
            java.kill()
            with suppress(OSError):
                java.communicate()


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
