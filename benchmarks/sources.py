"""Finding the sentence that an answer came from, and checking it by taking paragraphs out."""

import torch
import transformers

import headscope
from headscope.analysis.attribution import attention_by_word, spans_of

from common import in_turns, report
from haystack import haystack

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_PROMPTS = 20
_ANSWER_TOKENS = 24


def _asked(model: headscope.Model, text: str) -> headscope.Trace:
    return model.chat([{"role": "user", "content": text}], _ANSWER_TOKENS)


def _finding(model: headscope.Model) -> None:
    right = by_sources = by_mean = 0
    lengths = []
    for seed in range(_PROMPTS):
        prompt = haystack(seed, words=800 + 85 * seed)
        trace = _asked(model, prompt.text)
        lengths.append(len(trace.tokens))
        if prompt.answer in trace.answer:
            fact = trace.sentences.index(prompt.fact)
            right += 1
            by_sources += int(headscope.sources(trace).argmax()) == fact
            by_mean += int(attention_by_word(trace, headscope.answer_measure(trace), "sentence").argmax()) == fact
    answered = f"{right} of {_PROMPTS} prompts of {min(lengths)} to {max(lengths)} tokens are answered rightly"
    found = f"the right sentence is first in {by_sources}", f"by the last layer's mean attention, in {by_mean}"
    report(answered, *found, met=by_sources >= 0.9 * right > 0)


def _removing(model: headscope.Model) -> None:
    trace = _asked(model, haystack(0, words=1200, paragraph=14).text)
    measure, ids = headscope.answer_measure(trace), trace.token_ids
    spans = spans_of(trace, "paragraph")
    theirs = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32).eval()

    @torch.inference_mode()
    def separately() -> None:
        for start, end in spans:
            theirs(torch.tensor([ids[:start] + ids[end:]]), logits_to_keep=len(measure.positions) + 1, use_cache=False)

    taken, against = in_turns(lambda: headscope.attribute(trace, measure, unit="paragraph"), separately, runs=1)
    what = f"taking out each of {len(spans)} paragraphs, of {len(ids)} tokens"
    report(what, f"{taken:.1f} s", f"{against / taken:.2f} × as fast as `transformers`", met=against >= 1.6 * taken)


def measure() -> None:
    model = headscope.load(SMOL, device="cpu")
    _removing(model)
    _finding(model)
