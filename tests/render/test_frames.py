import math

import polars as pl

from cutline.render import blocks as b
from cutline.render.frames import to_frames
from tests.render.samples import count, full_page, page_of


def test_every_table_is_there_by_name():
    assert list(to_frames(full_page())) == ["baselines", "requirements", "confusion", "importance", "classes"]


def test_cells_give_their_values_and_words_stay_words():
    frames = to_frames(full_page())
    assert frames["baselines"].row(1) == ("Flag nothing", 0, None, 0.993, 1_414_760)
    assert frames["confusion"].rows() == [("Fraud", 312, 88), ("Genuine", 164, 59_836)]
    assert frames["requirements"].schema["Result"] == pl.String
    assert math.isnan(frames["importance"]["Importance"][-1])


def test_columns_of_the_same_name_are_all_kept():
    frame = to_frames(page_of(b.TableBlock("t", ["a", "a", "a"], [[count(1), count(2), count(3)]])))["t"]
    assert frame.to_dicts() == [{"a": 1, "a_": 2, "a__": 3}]


def test_a_table_without_rows_keeps_its_columns():
    assert to_frames(page_of(b.TableBlock("t", ["a", "b"], [])))["t"].shape == (0, 2)
