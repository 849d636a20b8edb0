"""The rows of `perf.table`. Each group makes its inputs in a folder, at a scale where 10 is about the usual size.

No setting was tuned on these seeds, image sizes, object counts or vocabularies.
"""

import io
import json
import shutil
import zipfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import msgspec
from PIL import Image

import leaderboard
import ovt
import vg_tools
from leaderboard.captions.oracle import write_oracle_submission
from leaderboard.ovt import write_submission
from ovt.generators import generate
from perf import layouts
from perf import scene_graphs_inputs as inputs
from perf.scene_graphs_pickle import write_eval_results
from sgbase.threads import in_chunks
from vg_tools.pixels import read_photo

OUT = "{out}"  # stands for a path that is new on each run
RECIPE = ovt.Recipe(seed=2027, objects=(7, 9))
OPTIONS = "--seed 2027 --objects 7-9"
SIZE = (400, 300)


class Floor(NamedTuple):
    """A peer, or work that the job cannot avoid."""

    name: str
    run: Callable[[], object]


class Job(NamedTuple):
    name: str
    size: str
    command: str  # a package, and its arguments
    floor: Floor


def _drain(items: Iterator[object]) -> None:
    deque(items, 0)


def _parsing(*paths: Path) -> Floor:
    files = [own for path in paths for own in ([path] if path.is_file() else path.rglob("*.json*"))]
    return Floor("`json.loads`", lambda: _drain(json.loads(line) for own in files for line in _documents(own)))


def _documents(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines() if path.suffix == ".jsonl" else [path.read_bytes()]


def _sampling(recipe: ovt.Recipe, pairs: int) -> Floor:
    return Floor("sampling", lambda: _drain(generate(recipe, "test", at, SIZE) for at in range(pairs)))


def _recoding(files: list[Path]) -> Floor:
    return Floor("recoding its PNGs", lambda: _drain(Image.open(own).save(io.BytesIO(), "PNG") for own in files))


def rendering(folder: Path, scale: int) -> Iterator[Job]:
    pairs, labels = 30 * scale, 600 * scale
    render = f"ovt render --out {OUT} --pairs"
    yield Job(
        "render, labels", f"{labels:,} pairs", f"{render} {labels} {OPTIONS} --labels-only", _sampling(RECIPE, labels)
    )
    for name, recipe, size, options in (
        ("OVT", RECIPE, SIZE, f"{OPTIONS} --size 400x300"),
        ("multi-change", ovt.MultiChangeRecipe(seed=2027), (200, 200), "--dataset multi-change --seed 2027 --size 200"),
    ):
        drawing = Floor("drawing", lambda own=recipe, size=size: _drain(ovt.stream_pairs(own, count=pairs, size=size)))
        yield Job(f"render, {name}", f"{pairs:,} pairs", f"{render} {pairs} --engine analytic {options}", drawing)


def blender(folder: Path, scale: int) -> Iterator[Job]:
    pairs = 3 * scale
    drawing = Floor("drawing", lambda: _drain(ovt.stream_pairs(RECIPE, count=pairs, engine="blender")))
    yield Job("render, Blender", f"{pairs:,} pairs", f"ovt render --out {OUT} --pairs {pairs} {OPTIONS}", drawing)


def pictures(folder: Path, scale: int) -> Iterator[Job]:
    pairs, data = 100 * scale, folder / "data"
    ovt.render(ovt.Plan(recipe=RECIPE, pairs=pairs, size=SIZE, engine="analytic"), data, quiet=True)
    size, images, shown = f"{pairs:,} pairs", sorted(data.glob("test/*/*.png")), min(10 * scale, 100)
    yield Job("verify a dataset", size, f"ovt verify {data}", _sampling(RECIPE, pairs))
    yield Job(
        "sheet", f"{shown} pairs", f"ovt sheet {data} --count {shown} --out {OUT}", _recoding(images[: 2 * shown])
    )
    yield Job(
        "quiz", f"{shown} pairs", f"ovt quiz {data} --pairs {shown} --out {OUT}.html", _recoding(images[: 2 * shown])
    )
    for target, copied in (("parquet", data), ("coco", data), ("prompts", data / "test")):
        copying = Floor("copying", partial(shutil.copytree, copied, folder / f"copy-{target}"))
        yield Job(f"export, {target}", size, f"ovt export {data} --to {target} --out {OUT}", copying)


def answers(folder: Path, scale: int) -> Iterator[Job]:
    scenes, data = 3000 * scale, folder / "data"
    ovt.render(ovt.Plan(recipe=RECIPE, pairs=5 * scenes, split="test", labels_only=True), data, quiet=True)
    size, split = f"{scenes:,} scenes", ovt.Split(data)
    truth = list(split.answers())
    graphs = [(own.graph, ovt.Graph(own.changes), truth[at - 1].graph)[at % 3] for at, own in enumerate(truth)]
    texts = [f"The answer is:\n```json\n{msgspec.json.encode(own).decode()}\n```" for own in graphs]
    yield Job("stats, OVT", size, f"ovt stats {data}", _parsing(data))
    for form, given in {"sentences": map(ovt.to_sentence, graphs), "texts": texts, "graphs": graphs}.items():
        write_submission(
            path := folder / "preds.json", dict(zip((own.id for own in truth), given, strict=True)), split, "x"
        )
        yield Job(f"evaluate, OVT {form}", size, f"leaderboard evaluate {path} --data {data}", _parsing(path, data))
    yield from _uses("OVT", size, path, data, _parsing(path, data), _parsing(path, data, path, data))


def _uses(name: str, size: str, path: Path, data: Path, once: Floor, twice: Floor) -> Iterator[Job]:
    """What else is done with a submission."""
    yield Job(f"report, {name}", size, f"leaderboard evaluate {path} --data {data} --report {OUT}.html", once)
    yield Job(f"compare, {name}", size, f"leaderboard compare {path} {path} --data {data}", twice)
    yield Job(f"submit, {name}", size, f"leaderboard submit {path} --data {data} --board {OUT}", once)
    leaderboard.submit(path, data, board := path.with_name("board"))
    given = f" --data {data}" * (name != "OVT")
    yield Job(f"verify a board, {name}", size, f"leaderboard verify --board {board}{given}", once)


def captions(folder: Path, scale: int) -> Iterator[Job]:
    """`perf.captions scoring` has METEOR, whose start alone takes longer than this."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    scenes, data, path = 300 * scale, folder / "data", folder / "captions.json"
    plan = ovt.Plan(recipe=ovt.MultiChangeRecipe(seed=2027), pairs=6 * scenes, split="test", labels_only=True)
    ovt.render(plan, data, quiet=True)
    write_oracle_submission(path, data)
    said = {own["image_id"]: [own["caption"]] for own in json.loads(path.read_text())["captions"]}
    true = {own.id: list(own.captions) for own in ovt.MultiChangeSplit(data).answers()}
    direct = Floor("`pycocoevalcap`", lambda: [own().compute_score(true, said) for own in (Bleu, Cider, Rouge)])
    yield Job("evaluate, captions, no Java", f"{scenes:,} scenes", f"leaderboard evaluate {path} --data {data}", direct)


def scene_graphs(folder: Path, scale: int) -> Iterator[Job]:
    images, few = 2600 * scale, 130 * scale
    inputs.write_hdf5(folder / "hdf5", images, 6000 * scale)
    dataset, data = vg_tools.prepare(folder / "hdf5", folder / "data", vg_tools.Options(val_size=100))
    graphs, size = dataset.split("test"), f"{images:,} images"
    layouts.write_coco(folder / "RelTR", folder / "SGG-Benchmark", dataset)
    layouts.write_vrd(folder / "VRD", dataset)
    inputs.write_raw(folder / "raw", 1000 * scale)
    for name in ("RelTR", "SGG-Benchmark", "VRD"):
        yield Job(f"prepare, {name}", size, f"vg_tools prepare {folder / name} --out {OUT}", _parsing(folder / name))
    hdf5 = f"vg_tools prepare {folder}/hdf5 --out {OUT}"
    yield Job("prepare, HDF5", f"{8600 * scale:,} images", hdf5, _parsing(folder / "hdf5"))
    raw = f"vg_tools prepare {folder}/raw --objects 1000 --predicates 200 --out {OUT}"
    yield Job("prepare, raw", f"{1000 * scale:,} images", raw, _parsing(folder / "raw"))
    yield Job(
        "stats, scene graphs",
        f"{8600 * scale:,} images",
        f"vg_tools stats {data}",
        Floor("loading", lambda: vg_tools.load(data)),
    )

    some, evaluate = graphs.take(range(few)), f"leaderboard evaluate --data {data}"
    inputs.write_for_pypi(folder / "truth.json", pypi := folder / "pypi.json", graphs)
    yield Job("evaluate, PyPI's format", size, f"{evaluate} {pypi}", _parsing(pypi))
    layouts.write_custom(custom := folder / "custom_prediction.json", some, 200)
    yield Job("evaluate, custom_prediction", f"{few:,} images", f"{evaluate} {custom} --first {few}", _parsing(custom))
    write_eval_results(
        pickle := folder / "eval_results.pytorch", zip(some, inputs.dense_images(some, 6320), strict=True)
    )
    unzipping = Floor("unzipping", lambda: zipfile.ZipFile(pickle).testzip())
    yield Job("evaluate, dense pickle", f"{few:,} images", f"leaderboard evaluate {pickle}", unzipping)
    for name, relations in (("sparse", 15), ("SGDet", inputs.RELATIONS)):
        inputs.write_sgdet(path := folder / "sgdet.json", graphs, relations)
        yield Job(f"evaluate, {name}", size, f"{evaluate} {path}", _parsing(path))
    yield Job("convert", size, f"leaderboard convert {pypi} --data {data} --out {OUT}.json", _parsing(pypi))
    yield from _uses("SGDet", size, path, data, _parsing(path), _parsing(path, path))


def models(folder: Path, scale: int) -> Iterator[Job]:
    """Runs of one step. Their sequences seldom end, which is the slowest case. `perf.models` times training."""
    import torch

    import baselines
    from baselines.pairs.images import read_pairs

    pairs, data = 20 * scale, folder / "data"
    for split, count in (("train", 20), ("test", 5 * pairs)):
        ovt.render(ovt.Plan(recipe=RECIPE, pairs=count, split=split, size=SIZE, engine="analytic"), data, quiet=True)
    for name in (name for name, entry in baselines.MODELS.items() if "OVT" in entry.benchmarks):
        run = name if baselines.MODELS[name].weights else folder / name
        if run != name:
            baselines.train(name, data, run, settings={"steps": 1, "batch": 2, "held_out": 0})
        model = baselines.Predictor(run).model

        @torch.inference_mode()
        def network(model: baselines.pairs.model.PairModel = model) -> None:
            for images in read_pairs(ovt.Split(data), range(pairs)).split(model.batch):
                model.answer(model.prepare(images))

        command = f"baselines predict {run} --data {data} --out {OUT}"
        yield Job(f"predict, {name}", f"{pairs:,} pairs", command, Floor("PNGs and the network", network))


def graph_models(folder: Path, scale: int) -> Iterator[Job]:
    """Runs of one step. SGDet starts from photos, so it times the detector too."""
    import baselines
    from baselines.scene_graphs.datasets import Part
    from baselines.scene_graphs.scenes import SceneReader
    from baselines.trained import Trained

    inputs.write_hdf5(folder / "hdf5", 200 * scale, 300)
    dataset, data = vg_tools.prepare(folder / "hdf5", folder / "data", vg_tools.Options(val_size=10))
    test, once = Part("test", dataset.split("test")), {"steps": 1, "held_out": 0}

    def relate(run: Trained) -> None:
        read = SceneReader(test, ["predcls"], run.model.needs, None)
        with run.inferring():
            _drain(run.model.relate(read(own)["inputs"]) for own in in_chunks(range(len(test.graphs)), 32))

    for name in ("frequency", "is-ggt"):
        baselines.train(name, data, folder / name, settings=once)
        network = Floor("the model alone", partial(relate, Trained(folder / name)))
        command = f"baselines predict {folder / name} --data {data} --out {OUT}"
        yield Job(f"predict, {name}", f"{len(test.graphs):,} images", command, network)

    ovt.render(ovt.Plan(recipe=RECIPE, pairs=50 * scale, size=SIZE, engine="analytic"), folder / "pairs", quiet=True)
    photos = vg_tools.load(coco := ovt.export_coco(folder / "pairs", quiet=True))
    for name in ("detector", "frequency"):
        baselines.train(name, coco, folder / f"coco-{name}", settings=once)

    def detect() -> None:
        run = Trained(folder / "coco-detector")
        with run.inferring():
            for graphs in batched(photos.split("test"), 8, strict=False):
                run.model.entities(
                    [read_photo(photos.photo(own), own) for own in graphs], [own.boxes for own in graphs]
                )

    command = f"baselines predict {folder}/coco-frequency --data {coco} --task sgdet --entities {folder}/coco-detector"
    size = f"{len(photos.split('test')):,} photos"
    yield Job("predict, detector and frequency", size, f"{command} --out {OUT}", Floor("the detector alone", detect))


GROUPS = {
    own.__name__: own for own in (rendering, blender, pictures, answers, captions, scene_graphs, models, graph_models)
}
