import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cutline.render import blocks as b
from cutline.render.markdown import to_markdown
from cutline.render.plain import harmless
from tests.render.samples import HOSTILE, full_page, page_of, reworded

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tags(page):
    return [tag for tag in re.findall(r"<(\w+)", PARSER.render(to_markdown(page))) if tag != "span"]


def test_the_verdict_is_the_first_line():
    assert to_markdown(full_page()).startswith("## ⚠️ Yellow · Not ready to ship")


def test_a_page_without_a_verdict_starts_with_its_title():
    assert to_markdown(page_of(b.Text("Words"))) == "## Title\n\nWords\n"


def test_details_are_folded_and_drawings_left_out():
    text = to_markdown(full_page())
    assert re.search(r"<details>\n<summary>Method</summary>\n\n.*Chargeback.*</details>", text, re.S)
    assert "Try another threshold" not in text


def test_numbers_are_aligned_right_and_the_model_is_emphasised():
    html = PARSER.render(to_markdown(full_page()))
    assert '<td style="text-align:right"><strong>218,650</strong></td>' in html


def test_hostile_strings_add_no_element():
    assert tags(reworded(full_page(), HOSTILE)) == tags(reworded(full_page(), "word"))


@given(st.text("a1 \n\\`*_[]()<>|~#+-=.!&;:$@", min_size=1).filter(str.strip))
@example("1. item")
@example("---")
@example("is_fraud _x_")
def test_a_parser_reads_back_the_same_text(text):
    tokens = PARSER.parse(to_markdown(page_of(b.Text(text), b.TableBlock("t", [text], [[text]]))))
    inlines = [token.children for token in tokens if token.type == "inline"][1:]
    read = ["".join(part.content for part in parts if part.type == "text") for parts in inlines]
    assert [found.replace("\u2060", "") for found in read] == [harmless(text).strip()] * 3


@pytest.mark.parametrize("live", ["@user", "#12", "GH-12", "https://", "www.", ":smile:", "$x$"])
def test_what_github_would_link_or_typeset_is_broken_up(live):
    assert live not in to_markdown(page_of(b.Text(f"see {live}example")))


def test_ordinary_text_is_left_alone():
    text = "-0.25 for is_fraud (12.5%) at 12:30:00, 1,204 rows."
    assert text in to_markdown(page_of(b.Text(text)))
