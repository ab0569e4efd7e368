"""The cosine of two texts, as an output. An experiment changes how text A is read, and never text B."""

from torch import Tensor

from ...analysis.measures import Measure
from ...analysis.similarity import cosine_measure, text_vector
from ...language import listed, message_of, msg, sentences
from ...model.embedding import Embedder
from ...model.errors import InputError
from ...model.pooling import Dense
from ...model.trace import Trace
from ...scheduling.request import remembered
from ..controls import Prompt
from ..embedding import prompts_of, run_of_b
from ..examples import similarity_buttons
from ..lean import lean
from ..panel import Provenance, of_run
from ..run import Run
from ..view import View
from .output import Output

A_ALONE = msg("Whatever is switched off applies to text A alone: the unchanged model reads text B.")
_POOLINGS = {
    "cls": msg("its first token's vector"),
    "max": msg("the maximum of its tokens' vectors"),
    "mean": msg("the mean of its tokens' vectors"),
    "mean_sqrt_len_tokens": msg("the sum of its tokens' vectors over the root of their number"),
    "weightedmean": msg("a mean of its tokens' vectors in which later ones weigh more"),
    "lasttoken": msg("its last token's vector"),
}


@remembered
def _vector(run: Run, prompt: str) -> Tensor:
    return text_vector(run.trace, prompt)


def _cosine(trace: Trace, prompt: str, other: Run, its_prompt: str) -> Measure:
    return cosine_measure(trace, prompt, _vector(other, its_prompt), other.text[len(its_prompt) :])


def both_runs(run: Run, view: View) -> tuple[Run, Run]:
    run.model.embedder.require()
    run.prompt  # noqa: B018  # what is wrong with A comes first
    if not view.text_b.strip():
        message = msg("Type a second text in the box for text B, to see how similar the model finds the two.")
        raise Prompt(message, *similarity_buttons(run.model))
    other = run_of_b(run, view)
    try:
        other.prompt  # noqa: B018
    except InputError as error:
        raise InputError(msg("Text B: {problem}", problem=message_of(error))) from None
    return run, lean(other)


def cosine_of_a(run: Run, view: View) -> Output:
    a, b = both_runs(run, view)
    first, second = prompts_of(view, run.model)
    return Output(a, _cosine, (first, b, second))


def cosine_of_b(run: Run, view: View) -> Output:
    """The same number, as it depends on B."""
    a, b = both_runs(run, view)
    first, second = prompts_of(view, run.model)
    return Output(b, _cosine, (second, a, first))


def cosine_with_a(run: Run, view: View) -> Output:
    """What patching watches. B's cosine with itself could only fall, so this is how near B comes to A."""
    prompt = prompts_of(view, run.model)[0]
    return Output(run, _cosine, (prompt, lean(run.unchanged), prompt))


def of_both(run: Run, view: View, measure: str) -> Provenance:
    texts = msg("A: {a}; B: {b}", a=run.text, b=run_of_b(run, view).text)
    experiment = msg("{changes}, in A alone", changes=run.described_experiment) if run.experiment else ""
    return of_run(run, measure)._replace(text=texts, experiment=experiment or run.described_experiment)


def on_pooling(embedder: Embedder) -> str:
    """Say how a text's vector is made."""
    pooled = listed(_POOLINGS[each] for each in embedder.poolings)
    if not embedder.is_declared:
        return msg(
            "This model's files don't say how to make one vector of a text, so we take {pooled}. It may not have been trained for that.",
            pooled=pooled,
        )
    is_projected = any(isinstance(step, Dense) for step in embedder.steps)
    return sentences(
        msg("A text's vector is {pooled}.", pooled=pooled)
        if len(embedder.poolings) == 1
        else msg("A text's vector joins these: {pooled}.", pooled=pooled),
        msg("A dense layer then projects it.") if is_projected else "",
        msg("The model's authors compare vectors by “{name}”, and not by the cosine.", name=embedder.similarity)
        if embedder.similarity != "cosine"
        else "",
    )
