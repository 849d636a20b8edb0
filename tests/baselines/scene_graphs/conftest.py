import numpy as np
import pytest

import baselines
import vg_tools


@pytest.fixture(scope="session")
def vg(genome, tmp_path_factory):
    return vg_tools.prepare(genome, tmp_path_factory.mktemp("data") / "vg150")[1]


@pytest.fixture(scope="session")
def detector(vg, tmp_path_factory):
    out = tmp_path_factory.mktemp("detector")
    settings = {"steps": 120, "batch": 4, "short_side": 96, "proposals": 24, "regions": 16, "validations": 1}
    baselines.train("detector", vg, out, settings=settings)
    return out


@pytest.fixture(scope="session")
def tiny():
    return {"steps": 2, "batch": 4, "width": 16, "validations": 1}


@pytest.fixture(scope="session")
def write_truth(vg):
    """Writes entity files as a perfect detector would. `spoil` may change each image's detections."""
    data = vg_tools.load(vg)

    def write(folder, detector="perfect", spoil=lambda graph, columns: columns, objects=data.vocabulary.objects):
        for split, graphs in data.splits.items():
            true = [[own.boxes, own.labels, np.full(len(own.labels), 0.9), np.eye(4)[own.labels]] for own in graphs]
            for kind, images in (("true", true), ("detected", map(spoil, graphs, true))):
                baselines.write_entities(
                    f"{folder}/{split}-{kind}.safetensors",
                    zip(graphs.ids, images, strict=True),
                    kind=kind,
                    detector=detector,
                    split=split,
                    objects=objects,
                )
        return folder

    return write
