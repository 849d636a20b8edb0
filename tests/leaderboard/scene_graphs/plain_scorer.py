"""The protocol as its page words it, one prediction at a time, sharing no code with the product."""

from collections import defaultdict
from statistics import fmean

import numpy as np


def overlap(a, b, number=np.float32):
    a, b, one = list(map(number, np.float32(a))), list(map(number, np.float32(b))), number(1)
    width, height = (max(min(a[i + 2], b[i + 2]) - max(a[i], b[i]) + one, number(0)) for i in (0, 1))
    areas = [(box[2] - box[0] + one) * (box[3] - box[1] + one) for box in (a, b)]
    return width * height / (areas[0] + areas[1] - width * height)


def rows_hit(graph, image, task):
    """For each metric, the set of true rows that the image's predictions hit."""
    boxes = image.get("boxes", []) if task == "sgdet" else graph.boxes
    labels = graph.labels if task == "predcls" else image.get("labels", [])
    fits = [[overlap(true, box) >= 0.5 for box in boxes] for true in graph.boxes]
    rows = graph.relations.tolist()

    def hit(entries, objects=True, predicate=True):
        return {
            row
            for row, (true_s, true_o, true_p) in enumerate(rows)
            for s, o, p, _ in entries
            if fits[true_s][s] and fits[true_o][o]
            if not objects or (labels[s], labels[o]) == (graph.labels[true_s], graph.labels[true_o])
            if not predicate or p == true_p
        }

    ranked, firsts = sorted(image.get("relations", []), key=lambda entry: -entry[3]), {}
    for entry in ranked:
        firsts.setdefault((entry[0], entry[1]), entry)
    constrained = list(firsts.values())
    on_true_pairs = [entry for entry in constrained if list(entry[:2]) in [row[:2] for row in rows]]
    found = {}
    for k in (20, 50, 100):
        found |= {f"R@{k}": hit(constrained[:k]), f"ngR@{k}": hit(ranked[:k]), f"A@{k}": hit(on_true_pairs[:k])}
    for n in (10, 20, 50, 100, 250, 500, 750, 1000):
        found[f"graph@{n}"] = hit(constrained[:n], objects=False, predicate=False)
        found[f"graph_labelled@{n}"] = hit(constrained[:n], predicate=False)
    return found


def score(dataset, images, task):
    """Every metric on the test split, and each predicate's recalls."""
    by_id, train = {image["id"]: image for image in images}, dataset.splits.get("train")
    seen = {(g.labels[s], g.labels[o], p) for g in train or () for s, o, p in g.relations}
    shares, of_predicate = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for graph in dataset.split("test"):
        rows = list(enumerate(graph.relations.tolist()))
        unseen = {row for row, (s, o, p) in rows if train and (graph.labels[s], graph.labels[o], p) not in seen}
        for name, found in rows_hit(graph, by_id.get(graph.id, {}), task).items():
            if name.startswith("A@"):
                shares[name] += [row in found for row, _ in rows]
                continue
            shares[name].append(len(found) / len(rows))
            if "R@" in name and unseen:
                shares[name.replace("R@", "zR@")].append(len(found & unseen) / len(unseen))
            for predicate in {p for _, (_, _, p) in rows if "R@" in name}:
                of_predicate[name][predicate].append(fmean(row in found for row, (_, _, p) in rows if p == predicate))
    metrics = {name: 100 * fmean(values) for name, values in shares.items() if task != "sgdet" or name[0] != "A"}
    numbers = range(1, len(dataset.vocabulary.predicates) + 1)
    recalls = {name: [100 * fmean(own[p] or [0]) for p in numbers] for name, own in of_predicate.items()}
    metrics |= {name.replace("R@", "mR@"): fmean(values) for name, values in recalls.items()}
    for k in (20, 50, 100):
        plain, mean = metrics[f"R@{k}"], metrics[f"mR@{k}"]
        metrics[f"F@{k}"] = 2 * plain * mean / (plain + mean) if plain else 0
    return metrics, recalls


def mean_average_precision(dataset, images):
    by_id, precisions = {image["id"]: image for image in images}, []
    for label in set(dataset.split("test").labels.tolist()):
        outcomes, total = [], 0
        for graph in dataset.split("test"):
            free, image = graph.boxes[graph.labels == label].tolist(), by_id.get(graph.id, {})
            total += len(free)
            listed = zip(*(image.get(key, []) for key in ("boxes", "labels", "scores")), strict=True)
            for box, _, confidence in sorted((d for d in listed if d[1] == label), key=lambda d: -d[2])[:100]:
                best = max(((overlap(true, box, float), at) for at, true in enumerate(free)), default=(0, 0))
                outcomes.append((confidence, best[0] >= 0.5 and bool(free.pop(best[1]))))
        hits, curve = 0, []
        for count, (_, right) in enumerate(sorted(outcomes, key=lambda outcome: -outcome[0]), 1):
            hits += right
            curve.append((hits / total, hits / count))
        levels = np.linspace(0, 1, 101)
        precisions.append(fmean(max((p for r, p in curve if r >= level), default=0) for level in levels))
    return 100 * fmean(precisions)
