"""Weak segments and drift."""

from cutline.analysis.explanation import Explanation
from cutline.language.catalog import Voice
from cutline.render.blocks import Block


def explanation_sections(explanation: Explanation, say: Voice) -> list[Block]:
    return []
