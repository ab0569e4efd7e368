"""The lesson on how the next word is chosen."""

import pytest

from headscope.model.sampling import Sampling

from .slide import claim

ANIMAL = "My favourite animal is the"


def before_and_after(s):
    return [chance for _, chance in s.first.rows], s.first.after


@claim("sampling", 1)
def no_token_is_sure(s):
    assert s.first.rows[0] == ("cold", pytest.approx(0.16, abs=0.005))
    assert sum(chance for _, chance in s.first.rows) < 0.5


@claim("sampling", 2)
def greedy_writing_goes_round(s):
    assert ANIMAL + s.trace.model.generate(ANIMAL, len(s.view.written)) == s.view.text
    assert s.view.text.count("It's a very good dog.") == 3
    first, second, third = s.trace.surprisal[-22:-1].reshape(3, 7).sum(-1)
    assert first > second > third


@claim("sampling", 3)
def a_low_temperature_sharpens(s):
    before, after = before_and_after(s)
    assert (s.first.rows[0][0], round(before[0], 2), round(after[0], 2)) == ("cold", 0.16, 0.63)


@claim("sampling", 4)
def a_high_temperature_flattens(s):
    *top, others = s.first.after
    assert top == sorted(top, reverse=True)
    assert others == pytest.approx(0.9, abs=0.02)


@claim("sampling", 5)
def top_k_keeps_five_in_proportion(s):
    before, after = before_and_after(s)
    assert after[:5] == pytest.approx([each / sum(before[:5]) for each in before[:5]], abs=1e-4)
    assert set(after[5:]) == {None}


@claim("sampling", 6)
def top_p_keeps_more_where_the_model_is_unsure(s):
    assert "Only 17 of the 50,257 tokens are left." in s["Next token"].caption
    assert Sampling(top_p=0.5).scores(s.trace.model.run("Thank you very").logits[-1]).isfinite().sum() == 1


@claim("sampling", 7)
def the_seed_draws_this_text(s):
    ids = s.view.written
    assert ANIMAL + s.trace.model.generate(ANIMAL, len(ids), temperature=0.8, top_p=0.9, seed=1) == s.view.text
    assert "It was sampled (temperature 0.8, top-p 0.9, seed 1)." in s.banner
    assert len({ids[at : at + 3] for at in range(len(ids) - 2)}) == len(ids) - 2
    assert s.trace.surprisal[-len(ids) :].max() > 8
