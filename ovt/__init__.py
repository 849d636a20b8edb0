"""Making and reading OVT and CLEVR-Multi-Change. Names are imported on first use, so that reading never loads numba."""

from typing import TYPE_CHECKING

from sgbase.lazy import lazy_exports

if TYPE_CHECKING:
    from ovt.cluster import render_on_slurm as render_on_slurm
    from ovt.dataset import MultiChangeSplit as MultiChangeSplit
    from ovt.dataset import Split as Split
    from ovt.engines.blender_install import install_blender as install_blender
    from ovt.exports.coco import export_coco as export_coco
    from ovt.exports.parquet import export_parquet as export_parquet
    from ovt.exports.questions import export_prompts as export_prompts
    from ovt.graph import Change as Change
    from ovt.graph import Graph as Graph
    from ovt.pages.quiz import write_quiz as write_quiz
    from ovt.pages.viewer import Viewer as Viewer
    from ovt.plan import Plan as Plan
    from ovt.presets import PRESETS as PRESETS
    from ovt.recipe import MultiChangeRecipe as MultiChangeRecipe
    from ovt.recipe import Recipe as Recipe
    from ovt.rendering import render as render
    from ovt.rendering import stream_pairs as stream_pairs
    from ovt.sampling.pairs import sample_pair as sample_pair
    from ovt.sampling.pairs import sample_pairs as sample_pairs
    from ovt.sentence import parse_sentence as parse_sentence
    from ovt.sentence import to_sentence as to_sentence
    from ovt.sheet import write_sheet as write_sheet
    from ovt.stats import split_stats as split_stats
    from ovt.verification import find_problems as find_problems

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "cluster": ["render_on_slurm"],
        "dataset": ["MultiChangeSplit", "Split"],
        "engines.blender_install": ["install_blender"],
        "exports.coco": ["export_coco"],
        "exports.parquet": ["export_parquet"],
        "exports.questions": ["export_prompts"],
        "graph": ["Change", "Graph"],
        "pages.quiz": ["write_quiz"],
        "pages.viewer": ["Viewer"],
        "plan": ["Plan"],
        "presets": ["PRESETS"],
        "recipe": ["MultiChangeRecipe", "Recipe"],
        "rendering": ["render", "stream_pairs"],
        "sampling.pairs": ["sample_pair", "sample_pairs"],
        "sentence": ["parse_sentence", "to_sentence"],
        "sheet": ["write_sheet"],
        "stats": ["split_stats"],
        "verification": ["find_problems"],
    },
)
