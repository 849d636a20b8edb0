"""What IS-GGT learns from, beside the graphs: a detector's entities and word vectors."""

import torch
from lightning_fabric import Fabric
from msgspec.structs import replace

from baselines.is_ggt.model import ISGGT
from baselines.is_ggt.sampler import Sampler
from baselines.is_ggt.settings import LEARNED_VECTORS, NO_VECTORS, ISGGTSettings
from baselines.model import INPUTS, Learner
from baselines.scene_graphs.course import RelationCourse
from baselines.scene_graphs.settings import DEFAULT_DETECTOR
from baselines.scene_graphs.supply import open_supply
from baselines.scene_graphs.words import word_vectors
from sgbase.console import note
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.threads import in_chunks

_LEARNED_WIDTH = 64
_BATCH = 32


class ISGGTCourse(RelationCourse):
    def __init__(self, data: StrPath | None, settings: ISGGTSettings, entities: StrPath | None) -> None:
        super().__init__(data, settings)
        wanted = {"features": settings.visual, "context": settings.context}
        if entities is None and self.dataset.photo_folders and any(wanted.values()):
            entities = DEFAULT_DETECTOR
        widths = dict.fromkeys(wanted, 0)
        if entities is not None:
            self.entities, self.supply = str(entities), open_supply(entities, self.dataset)
            widths = {name: self.supply.widths.get(name, 0) * needed for name, needed in wanted.items()}
            for name, setting in (("features", "visual"), ("context", "context")):
                if wanted[name] and not widths[name]:
                    raise UserError(f"{entities} holds no {name}. Add them, or use --set {setting}=false")
        elif any(wanted.values()):
            note(f"{self.dataset.name} has no photos, so IS-GGT trains without visual features or global context.")
            self.settings = replace(settings, visual=False, context=False)
        self._vectors = None
        words = {NO_VECTORS: 0, LEARNED_VECTORS: _LEARNED_WIDTH}.get(settings.vectors.lower())
        if words is None:
            self._vectors = torch.from_numpy(word_vectors(settings.vectors, self.dataset.vocabulary.objects))
            words = self._vectors.shape[1]
        detector = self.supply.detector if self.supply and any(widths.values()) else None
        self.shape |= {"detector": detector, **widths, "words": words}

    def begin(self, learner: Learner) -> None:
        if isinstance(learner, ISGGT):
            super().begin(learner)
            if self._vectors is not None and learner.classifier.words:
                # GloVe's and Numberbatch's scales differ sevenfold.
                learner.classifier.words.weight.data[1:] = self._vectors / self._vectors.square().mean().sqrt()

    def conclude(self, learner: Learner, fabric: Fabric) -> None:
        if isinstance(learner, Sampler):
            read = self.reader(self.held_out, self.tasks, True)
            chunks = in_chunks(range(len(self.held_out.graphs) * len(self.tasks)), _BATCH)
            learner.calibrate(read(chunk)[INPUTS].to(fabric.device) for chunk in chunks)
