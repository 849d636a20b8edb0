"""What a dataset holds: split sizes, the long tail of predicates, and whether it is the canonical VG150."""

import msgspec

from sgbase.console import print_table
from vg_tools.dataset import Dataset


class SplitStats(msgspec.Struct):
    """Counts over one split's images with relations."""

    images: int
    objects: int
    relations: int
    images_without_relations: int
    zero_shot_triplets: int | None  # None for train, and without it
    fingerprint: str


class Stats(msgspec.Struct, kw_only=True):
    """A summary of a dataset. Class counts run from the most frequent down, and come from `counted_on`."""

    format: int = 1
    name: str
    layout: str
    canonical_vg150: bool
    departures: list[str]
    splits: dict[str, SplitStats]
    counted_on: str
    object_counts: dict[str, int]
    predicate_counts: dict[str, int]
    groups: dict[str, list[str]]
    notes: tuple[str, ...]


def summarise(dataset: Dataset) -> Stats:
    """Count a dataset. Classes are counted on train, or on the last split where there is no train."""
    counted_on = "train" if "train" in dataset.splits else list(dataset.splits)[-1]
    names, departures = dataset.vocabulary, dataset.departures_from_vg150()
    groups = dataset.predicate_groups(counted_on)
    return Stats(
        name=dataset.name,
        layout=dataset.layout,
        canonical_vg150=not departures,
        departures=departures,
        splits={name: _split_stats(dataset, name) for name in dataset.splits},
        counted_on=counted_on,
        object_counts=_falling(names.objects, dataset.object_counts(counted_on).tolist()),
        predicate_counts=_falling(names.predicates, dataset.predicate_counts(counted_on).tolist()),
        groups={group: [names.predicates[number - 1] for number in ids] for group, ids in groups.items()},
        notes=dataset.notes,
    )


def print_splits(stats: Stats) -> None:
    """Print the size of each split, and the verdict on VG150."""
    title = f"{stats.name}: {len(stats.object_counts)} object classes, {len(stats.predicate_counts)} predicates"
    header = (
        "split",
        "images",
        "objects",
        "relations",
        "images without relations",
        "zero-shot triplets",
        "fingerprint",
    )
    rows = []
    for name, split in stats.splits.items():
        *counts, fingerprint = msgspec.structs.astuple(split)
        rows.append((name, *("" if count is None else f"{count:,}" for count in counts), fingerprint))
    print_table(title, header, rows)
    if stats.canonical_vg150:
        print("This is the canonical VG150, by its vocabulary and split sizes.")
    else:
        print(f"This is not the canonical VG150: {'; '.join(stats.departures)}.")


def print_long_tail(stats: Stats) -> None:
    """Print each predicate's share of the relations, from the most frequent down."""
    total, running, rows = sum(stats.predicate_counts.values()), 0, []
    group_of = {name: group for group, names in stats.groups.items() for name in names}
    for name, count in stats.predicate_counts.items():
        running += count
        rows.append((name, group_of[name], f"{count:,}", f"{count / total:.2%}", f"{running / total:.1%}"))
    print_table(f"The long tail, in {stats.counted_on}", ("predicate", "group", "relations", "share", "so far"), rows)


def _split_stats(dataset: Dataset, name: str) -> SplitStats:
    graphs = dataset.splits[name]
    unseen = len(dataset.zero_shot_triplets(name)) if name != "train" and "train" in dataset.splits else None
    unrelated = len(dataset.unrelated.get(name, ()))
    return SplitStats(
        len(graphs), len(graphs.labels), len(graphs.relations), unrelated, unseen, dataset.fingerprint(name)
    )


def _falling(names: tuple[str, ...], counts: list[int]) -> dict[str, int]:
    return dict(sorted(zip(names, counts, strict=True), key=lambda pair: -pair[1]))
