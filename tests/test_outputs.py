"""Fine-tuned heads, surprisal, chat and cached writing, against `transformers`."""

import math
import random

import pytest
import torch
import transformers as hf

import headscope
from headscope.model.chat import ChatTemplate
from headscope.model.experiment import PARTS, Experiment
from headscope.model.runner import run_batch
from headscope.model.sites import site_names

import oracle
from checkpoints import FINE_TUNED, original

TEXT = "The cat sat on the mat."
MESSAGES = [{"role": "system", "content": "user"}, {"role": "user", "content": " The dog ran home? "}]


@pytest.mark.parametrize("name", FINE_TUNED)
@torch.no_grad()
def test_a_heads_logits_are_those_of_transformers(name, tiny, checkpoint):
    trace = tiny(name).run(TEXT, "Who sat?")
    inputs = oracle.their_inputs(trace)
    inputs.pop("decoder_input_ids", None)  # it shifts the text itself
    theirs = original(name, checkpoint(name))(**inputs)
    is_answer = name.endswith("answer")
    expected = torch.stack([theirs.start_logits[0], theirs.end_logits[0]], -1) if is_answer else theirs.logits[0]
    assert trace.class_logits.shape == expected.shape
    assert oracle.relative(trace.class_logits, expected) < 1e-4
    assert trace.model.labels == (None if is_answer else ["LABEL_0"] if "score" in name else ["bad", "fair", "good"])


def test_a_label_is_measured_as_its_head_is_read(tiny):
    def measured(name, *choice, **place):
        trace = tiny(name).run(TEXT, "Who sat?")
        return trace.class_logits, pytest.approx(headscope.label_measure(trace, *choice, **place)(trace), abs=1e-5)

    logits, value = measured("bert/text", "good")
    assert logits.log_softmax(-1)[2].item() == value
    logits, value = measured("gpt2/tokens", "good", 0, position=3)
    assert (logits[3, 2] - logits[3, 0]).item() == value
    logits, value = measured("bert/several", "fair")
    assert logits[1].sigmoid().log().item() == value
    logits, value = measured("bert/score", 0)
    assert logits[0].item() == value
    logits, value = measured("bert/answer", "end", position=4)
    assert logits.log_softmax(0)[4, 1].item() == value
    with pytest.raises(headscope.HeadscopeError, match="Choose from bad, fair, good"):
        measured("bert/text", "great")


@torch.no_grad()
def test_surprisal_and_an_answers_measure_are_the_language_models_loss(tiny, checkpoint):
    trace = tiny("gpt2").run(TEXT)
    ids = torch.tensor([trace.token_ids])
    loss = original("gpt2", checkpoint("gpt2"))(ids, labels=ids).loss
    assert (trace.surprisal[0].isnan(), float(trace.surprisal[1:].mean())) == (
        True,
        pytest.approx(float(loss) / math.log(2)),
    )
    assert headscope.answer_measure(trace, "the mat.")(trace) == pytest.approx(
        -math.log(2) * float(trace.surprisal[-3:].sum())
    )
    assert tiny("bert").run(TEXT).surprisal.isnan().all()


def test_a_chat_has_the_templates_ids_and_then_the_greedy_answer(tiny, checkpoint):
    prompt = hf.AutoTokenizer.from_pretrained(checkpoint("chat")).apply_chat_template(
        MESSAGES, add_generation_prompt=True
    )
    trace, ids = tiny("chat").chat(MESSAGES, 5), torch.tensor([prompt.input_ids])
    assert trace.token_ids == original("chat", checkpoint("chat")).generate(ids, max_new_tokens=5)[0].tolist()
    assert trace.answer == tiny("chat").tokenizer.decode(trace.token_ids[-5:])
    by_role = {role: [p.id for p in trace.encodings["blocks"].pieces if p.role == role] for role in ("system", "user")}
    assert list(map(tiny("chat").tokenizer.decode, by_role.values())) == ["user", "The dog ran home?"]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ raise_exception('No system role') }}", "No system role"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{% if %}", "Expected an expression"),
    ],
)
def test_a_template_that_fails_or_oversteps_gets_one_line(template, message):
    with pytest.raises(headscope.HeadscopeError, match=message):
        ChatTemplate(template, {}).render(MESSAGES)


def test_chat_needs_a_template_and_messages(tiny):
    for family, messages, said in ("gpt2", MESSAGES, "no chat template"), ("chat", "Hi", "list of messages"):
        with pytest.raises(headscope.HeadscopeError, match=said):
            tiny(family).chat(messages)


@pytest.mark.parametrize("family", ["gpt2", "llama", "qwen3", "neox", "t5", "bart", "marian"])
def test_the_cache_writes_what_whole_runs_do_under_every_experiment(family, tiny):
    model, chance = tiny(family), random.Random(family)
    text, sites = model.inputs.encode(TEXT), site_names(model.config)
    for _ in range(8):
        site, offset = chance.choice(sites), 0 if model.config.decoder else len(text)
        experiment = Experiment(
            heads=[(chance.randrange(2), chance.randrange(2), chance.choice(sites))],
            mlp_layers=chance.sample([0, 1], chance.randrange(2)),
            by=chance.choice(["zero", "mean"]),
            blocked=[(offset + chance.randint(1, 3), key, site) for key in (0, offset + 1)][
                : chance.randint(1, 2) if offset else 1
            ],
            off=chance.sample(list(PARTS), chance.randrange(2)),
        )
        written = model.writer.write(text, 7, experiment)
        for count, token in enumerate(written.ids):
            so_far = written._replace(ids=written.ids[:count])
            encodings = {"blocks": model.inputs.going_on(text, len(text), so_far.ids)}
            if model.config.decoder:
                encodings = {"blocks": text, "decoder": model.inputs.encode_written_target(so_far)}
            batch = model.tracer.batch_of(encodings)
            final = "decoder.hook_final" if model.config.decoder else "hook_final"
            states = run_batch(model.network, batch, [final], experiment=experiment)[final]
            assert int(model.network.unembed(states[0, -1]).argmax()) == token, experiment
