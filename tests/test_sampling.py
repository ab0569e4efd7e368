"""Sampling and a chat template's switches, against `transformers`."""

import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from thinking import THINKING_TEMPLATE, thinking_copy

import headscope
from headscope.model.chat import ChatTemplate
from headscope.model.sampling import Sampling

from checkpoints import original

TEXT = "The cat sat on the mat."
CHAT = [{"role": role, "content": said} for role, said in (("user", "Hi"), ("assistant", "The dog"), ("user", "Who?"))]
SETTINGS = {"temperature": 0.8, "top_k": 40, "top_p": 0.9}


@given(
    st.lists(st.sampled_from([-2.0, 0.0, 0.5, 1.0, 3.0]), min_size=1, max_size=8),  # few values, so that many tie
    st.sampled_from([0.3, 1.0, 1.7]),
    st.integers(1, 9),
    st.sampled_from([0.0, 0.25, 0.5, 0.75, 0.9, 1.0]),
)
def test_logits_are_reshaped_as_by_transformers(logits, temperature, top_k, top_p):
    warpers = [hf.TemperatureLogitsWarper(temperature), hf.TopKLogitsWarper(top_k)]
    warpers += [hf.TopPLogitsWarper(top_p)] * (top_p < 1)
    expected = hf.LogitsProcessorList(warpers)(None, torch.tensor([logits]))[0]
    assert torch.equal(Sampling(temperature, top_k, top_p).scores(torch.tensor(logits)), expected)


def test_a_token_that_just_reaches_top_p_is_the_last_one_kept():
    assert Sampling(top_p=0.5).scores(torch.zeros(4)).isfinite().sum() == 2


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_a_seed_draws_the_tokens_of_transformers_and_leaves_the_shared_generator_alone(family, tiny, checkpoint):
    model, theirs, texts = tiny(family), original(family, checkpoint(family)), set()
    ids = torch.tensor([model.inputs.encode(TEXT).ids])
    for seed in 1, 2:
        torch.manual_seed(seed)
        written = theirs.generate(ids, max_new_tokens=8, do_sample=True, use_cache=False, **SETTINGS)[0]
        expected = model.tokenizer.decode(written[1 if model.config.decoder else ids.shape[1] :].tolist())
        state = torch.get_rng_state()
        assert model.generate(TEXT, 8, seed=seed, **SETTINGS) == expected.rstrip("\ufffd")
        assert torch.equal(torch.get_rng_state(), state)
        texts.add(expected)
    assert len(texts) == 2


def test_any_one_setting_samples_and_a_temperature_of_zero_is_greedy(tiny):
    def written(**settings):
        torch.manual_seed(3)
        return tiny("gpt2").generate(TEXT, 8, **settings)

    greedy = written()
    assert written(seed=3) == written(temperature=1) == written(top_k=0) == written(top_p=1) != greedy
    assert written(temperature=0, seed=3) == written(temperature=1e-45) == written(top_k=1) == greedy


def test_a_text_that_is_written_in_parts_is_the_one_that_is_written_at_once(tiny):
    model, sampling = tiny("gpt2"), Sampling(seed=5)
    text = model.inputs.encode(TEXT)
    whole = model.writer.write(text, 8, sampling=sampling).ids
    assert model.writer.write(text, 8, sampling=sampling, begun=whole[:3]).ids == whole
    longer = model.inputs.going_on(text, len(text), whole[:3])
    assert model.writer.write(longer, 5, sampling=sampling).ids == whole[3:]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", [-1, "hot", float("nan"), float("inf"), True]),
        ("top_k", [-1, 2.5]),
        ("top_p", [1.1, -0.1]),
        ("seed", [-1, 1.5, 2**64]),
    ],
)
def test_a_bad_setting_is_named(name, values, tiny):
    for value in values:
        with pytest.raises(headscope.HeadscopeError, match=f"{name} must be .* not {value!r}"):
            tiny("gpt2").generate(TEXT, **{name: value})


def test_a_chat_takes_turns_switches_and_a_seed_as_transformers_does(checkpoint, tmp_path):
    folder = thinking_copy(checkpoint("chat"), tmp_path)
    model, tokenizer = headscope.load(folder, device="cpu"), hf.AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, enable_thinking=False).input_ids
    assert prompt != tokenizer.apply_chat_template(CHAT, add_generation_prompt=True).input_ids
    torch.manual_seed(1)
    expected = original("chat", folder).generate(torch.tensor([prompt]), max_new_tokens=5, do_sample=True, **SETTINGS)
    trace = model.chat(CHAT, 5, seed=1, template={"enable_thinking": False}, **SETTINGS)
    assert trace.token_ids == expected[0].tolist()
    assert trace.paragraphs == ["Hi", "The dog", "Who?"]


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        ({"messages": []}, "its messages, so it can't be set"),
        ({"add_generation_prompt": False}, "can't be set"),
        ({"bos_token": ""}, "can't be set"),
        ({"thinking": False}, "no switch 'thinking'. It has: date, enable_thinking, skills"),
        (["enable_thinking"], "a dictionary"),
    ],
)
def test_a_switch_that_would_do_nothing_or_too_much_is_refused(switches, message):
    with pytest.raises(headscope.HeadscopeError, match=message):
        ChatTemplate(THINKING_TEMPLATE, {"bos_token": "<s>"}).render(CHAT, switches)


def test_only_variables_that_turn_something_on_or_off_are_offered_as_switches():
    assert ChatTemplate(THINKING_TEMPLATE, {"bos_token": "<s>"}).on_off_switches == ("enable_thinking",)
    assert ChatTemplate("{% if %}", {}).on_off_switches == ()
