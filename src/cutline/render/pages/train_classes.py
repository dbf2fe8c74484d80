"""The page of `train` for several classes."""

from dataclasses import replace

from cutline.language.catalog import Translator
from cutline.render.blocks import Page
from cutline.render.pages import multiclass
from cutline.render.pages.importance import importance_sections
from cutline.render.pages.train import with_training
from cutline.schema.train import TrainClassesResult


def page(result: TrainClassesResult, say: Translator) -> Page:
    judged = multiclass.page(result, say)
    *blocks, method = judged.blocks
    blocks += importance_sections(result.importance, say, result.policy, brief=True)
    return with_training(replace(judged, blocks=[*blocks, method]), result, result.data.name, "", say)
