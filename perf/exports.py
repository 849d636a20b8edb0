"""Time and memory of `ovt export`, on a dataset with images: python -m perf.exports DATA [--pairs N]"""

import shutil
import sys
import tempfile
from pathlib import Path

import click

from perf.commands import peak_megabytes, seconds


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--pairs", default=10_000, show_default=True)
def main(data: Path, pairs: int) -> None:
    for target in ("parquet", "coco", "prompts"):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "export")
            command = [sys.executable, "-m", "ovt", "export", data, "--to", target, "--pairs", pairs, "--out", out]
            peak = peak_megabytes(command)
            shutil.rmtree(out)
            taken = seconds(command)
            written = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
            print(f"{target}: {taken:.1f} s, {peak:,.0f} MB at peak, {written / 1e9:.2f} GB written", flush=True)


if __name__ == "__main__":
    main()
