"""Each claim that a lesson makes, checked on the panels that its slide really shows."""

import math

import pytest

from headscope.app_pages.learn.lessons import bundled_lessons
from headscope.model.catalogue import CHINESE_BERT, GPT2
from headscope.ui import host

from claims.slide import CLAIMS, Slide
from pages import click, open_page, panels, words

LESSONS = bundled_lessons()
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = [
    pytest.param(name, number, marks=[pytest.mark.pretrained] if step.settings.get("model") in (GPT2, SMOLLM2) else [])
    for name, lesson in LESSONS.items()
    for number, step in enumerate(lesson.steps, 1)
]


@pytest.mark.parametrize(("lesson", "number"), STEPS)
def test_a_step_is_true_of_its_slide(lesson, number):
    slide, step = Slide(lesson, number), LESSONS[lesson].steps[number - 1]
    CLAIMS[lesson, number, "en"](slide)
    assert set(step.say) == set(step.invite) == {"en", "zh"}
    for app, count in (
        (slide.app, len(step.panels[:2])),
        (open_page("learn", lesson=lesson, slide=number - 1), len(step.panels)),
    ):
        assert [*app.error, *app.warning, *app.info] == []
        assert len(panels(app)) == count


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("lesson", "number"),
    [(name, n) for name, lesson in LESSONS.items() for n, step in enumerate(lesson.steps, 1) if step.variants],
)
def test_a_steps_chinese_example_is_true_of_its_slide(lesson, number, monkeypatch):
    for name in "LONG", "_WARNED_SECONDS":  # or the corpus would wait for a click
        monkeypatch.setattr(host, name, math.inf)
    slide, step = Slide(lesson, number, "zh"), LESSONS[lesson].steps[number - 1].variants["zh"]
    assert slide.view.model == CHINESE_BERT
    assert step.say["zh"] + " " + step.invite["zh"] in words(slide.app)
    assert [*slide.app.error, *slide.app.warning, *slide.app.info] == []
    assert len(panels(slide.app)) == len(step.panels[:2])
    CLAIMS[lesson, number, "zh"](slide)


def test_a_lessons_last_step_leads_to_the_next_lesson():
    app = click(open_page("learn", lesson="attention", slide=5), "Next lesson")
    assert (app.query_params["lesson"], "Attention by hand · 1/7" in words(app)) == ("hand", True)
    assert open_page("learn", lesson="attention", slide=5, present=1).button(key="hs-next").disabled


def test_all_but_the_last_five_lessons_need_no_download():
    needed = [
        {step.settings.get("model", "").partition(":")[0] for step in lesson.steps} - {"", "toy"}
        for lesson in LESSONS.values()
    ]
    assert needed == [set()] * 12 + [{GPT2}] * 2 + [{SMOLLM2}] + [{GPT2}] * 2
