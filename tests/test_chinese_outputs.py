"""Predictions and Why on Chinese, which has no spaces and whose BERT reads one character a token."""

import pytest

from headscope.model.catalogue import CHINESE_BERT
from headscope.model.segmentation import closed_up

from pages import choose, click, open_page, panel, words


def test_only_spaces_beside_chinese_are_closed_up():
    assert closed_up("北京 大学 ， New York") == "北京大学，New York"


@pytest.mark.pretrained
def test_hiding_leaves_the_rest_of_a_word():
    app = open_page("predictions", model=CHINESE_BERT, text="中国的首都是北京。")
    app = click(choose(app, "Predict at", 7), "Hide this token")
    assert app.query_params["text"] == "中国的首都是[MASK]京。"
    assert panel(app, "Prediction for").figure.rows[0][0] == "北"


@pytest.mark.pretrained
@pytest.mark.parametrize(("text", "typed"), [("那是1949[MASK]。", "年"), ("我爱你[MASK]", "。")])
def test_a_typed_token_needs_no_space_or_dot(text, typed):
    app = open_page("why", model=CHINESE_BERT, text=text, watch=typed)
    assert f"Log P({typed})" in panel(app, "Which words").facts
    assert "space" not in words(app)
