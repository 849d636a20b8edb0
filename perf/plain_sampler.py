"""Graph sampling as one would first write it, which is the oracle of the tests and the peer of the timings."""

import torch
from torch import Tensor

from baselines.is_ggt.sampler import Sampler
from baselines.scene_graphs.scenes import Scenes


def sample_plainly(sampler: Sampler, scene: Scenes) -> Tensor:
    """One image's (entities, entities) logits. Each step decodes every entity so far again."""
    count = scene.labels.shape[1]
    logits, rows = torch.zeros(2, count, count, device=scene.labels.device)
    for step in range(count):
        so_far = Scenes(*(own[:, : step + 1] for own in scene[:6]), *scene[6:])
        row = sampler.decode(so_far, rows[None, : step + 1])["rows"][0, step, :count]
        logits[step, : len(row)] = row
        rows[step] = logits[step] > 0
        rows[step, step] = 0
    return logits
