"""Speed and memory of IS-GGT, on generated entities. Run each part on an idle machine:

python -m perf.scene_graph_models sampling | memory
"""

import sys
import tempfile
import timeit
from pathlib import Path

import click
import numpy as np
import torch

import baselines
import vg_tools
from baselines.hardware import keep_freed_memory
from baselines.is_ggt.sampler import Sampler, edge_logits
from baselines.scene_graphs.entities import Entities
from baselines.scene_graphs.scenes import Needs, Sight, collate
from perf.commands import peak_megabytes
from perf.plain_sampler import sample_plainly
from perf.scene_graphs_inputs import detect, write_hdf5
from sgbase.threads import in_chunks

ENTITIES, FEATURES, CONTEXT = 31, 2048, (49, 256)


@click.group()
def main() -> None:
    pass


@main.command()
@torch.inference_mode()
def sampling() -> None:
    """Each recipe's sampler on 32 images of 16 to 46 entities, beside a plain decoder. Both are float32."""
    keep_freed_memory()
    random, sights = np.random.default_rng(0), []
    for count in random.integers(ENTITIES - 15, ENTITIES + 16, 32):
        boxes = np.sort(random.uniform(0, 500, (count, 2, 2)), 1).reshape(count, 4)
        columns = boxes, random.integers(1, 151, count), random.random(count), random.normal(size=(count, FEATURES))
        sights.append(Sight(Entities(*columns), (500, 500)))
    for recipe, settings in baselines.MODELS["is-ggt"].recipes.items():
        compare_samplers(recipe, Sampler(settings, 150, Needs(settings.max_entities, FEATURES)).eval(), sights)


def compare_samplers(name: str, sampler: Sampler, sights: list[Sight]) -> None:
    shape = sampler.needs.entities, FEATURES
    batch, singles = collate(sights, *shape), [collate([own], *shape) for own in sights]
    runs = (lambda: sampler.sample(batch)["rows"]), (lambda: [sample_plainly(sampler, own) for own in singles])
    gap = max(
        (own[: len(plain), : len(plain)] - edge_logits(plain[None])).abs().max()
        for own, plain in zip(edge_logits(runs[0]()), runs[1](), strict=True)
    )
    ours, plain = (len(sights) / min(timeit.repeat(run, number=1, repeat=3)) for run in runs)
    print(f"{name}: {ours:.0f} images a second, {ours / plain:.1f} times a plain {plain:.1f}; logits within {gap:.0e}")


@main.command()
@click.option("--steps", default=20, show_default=True)
def memory(steps: int) -> None:
    """The `paper` recipe's peak on VG150's train and val sizes. It needs 13 GB in the temporary folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_hdf5(folder / "source", test_images=10)
        write_generated_entities(vg_tools.prepare(folder / "source", folder / "data")[0], folder / "entities")
        places = ["--data", folder / "data", "--entities", folder / "entities", "--out", folder / "run"]
        settings = [f"--set={own}" for own in ("vectors=learned", "validations=1", "held_out=64")]
        train = [sys.executable, "-m", "baselines", "train", "is-ggt", "--recipe", "paper", "--device", "cpu"]
        print(f"{peak_megabytes([*train, '--steps', steps, *places, *settings]):,.0f} MB at peak")


def write_generated_entities(data: vg_tools.Dataset, folder: Path) -> None:
    random = np.random.default_rng(0)
    features, context = random.random((ENTITIES, FEATURES)).astype(np.float16), random.random(CONTEXT)
    for split, graphs in data.splits.items():
        for chunk in in_chunks(range(len(graphs)), 250):
            own = graphs.take(chunk)
            detected = [[column[:ENTITIES] for column in detect(random, graph)] for graph in own]
            kinds = {
                "detected": [
                    (np.sort(b.reshape(-1, 2, 2), 1).reshape(-1, 4), *rest, features) for b, *rest in detected
                ],
                "true": [(g.boxes, g.labels, np.ones(len(g.labels)), features[: len(g.labels)]) for g in own],
                "context": [context] * len(own),
            }
            for kind, images in kinds.items():
                baselines.write_entities(
                    folder / f"{split}-{chunk.start}-{kind}.safetensors",
                    zip(own.ids, images, strict=True),
                    kind=kind,
                    detector="generated",
                    split=split,
                    objects=data.vocabulary.objects,
                )


if __name__ == "__main__":
    main()
