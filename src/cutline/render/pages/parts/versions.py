"""Which model a page is about, and which cutline made its report."""

from dataclasses import replace

from cutline.language.catalog import Translator
from cutline.render.blocks import Page, Text
from cutline.schema.result import Result


def with_versions(page: Page, result: Result, say: Translator) -> Page:
    model = result.policy.model
    named = [
        say(f"page.model.{key}", value=value) for key, value in vars(model).items() if value not in (None, "")
    ]
    subtitle = " · ".join(filter(None, [*named, page.subtitle]))
    made = (
        [Text(say("page.made", version=result.cutline_version), quiet=True)] if result.cutline_version else []
    )
    return replace(page, subtitle=subtitle, blocks=[*page.blocks, *made])
