"""The texts that the Heads page scans, and their atlas."""

from contextlib import suppress
from functools import cache
from itertools import islice

from ...atlas.batches import batch_bytes
from ...atlas.patterns import describe
from ...atlas.scan import Atlas, scan
from ...model.corpus import BATCH_TOKENS
from ...model.costs import multiply_adds
from ...model.errors import HeadscopeError, InputError
from ...model.experiment import Experiment
from ...model.sites import Head
from ...toys.data import examples
from ...toys.tasks import TASKS, task_of
from ...viz.axes import shorten
from ..bench import Job, Key, Progress
from ..controls import Button, Group, Text, Upload
from ..panel import Shows
from ..run import Run
from ..sources import MAX_UPLOAD_MB, Source, pasted, shipped, uploaded
from ..view import View, defaults

_UNBLOCKED = "Blocked links count the tokens of the text on the other pages, so they don't apply to a corpus."
_TOY_TEXTS = 200
_BYTES_IN_A_TOKEN = 4
_COST_OF_TAGGING = 1e7  # for each token, in multiply-adds, with the sums


@cache
def _unseen(title: str) -> Source:
    """A toy reads nothing but its own task."""
    task = next(task for task in TASKS.values() if task.title == title)
    texts = (" ".join(example.words) for example in islice(examples(task, "test"), _TOY_TEXTS))
    return Source("unseen examples of its task", "\n".join(texts).encode())


def source(run: Run, view: View) -> Source:
    toy = task_of(run.model.tokenizer)
    ours = _unseen(toy.title) if toy else shipped("the built-in corpus (model-written)", "corpus.txt")
    return uploaded(run, view, "corpus_file") or pasted("your pasted corpus", view.corpus) or ours


def menu(run: Run, view: View) -> Group:
    own = view.corpus_file or view.corpus.strip()
    controls = [
        None
        if view.corpus_file
        else Text("corpus", "Paste texts, one on each line", view.corpus, "Shift+Enter starts a line"),
        Upload("corpus_file", f"Upload texts, one on each line: UTF-8, up to {MAX_UPLOAD_MB} MB", MAX_UPLOAD_MB),
        Button("Clear, and use the built-in corpus", defaults("corpus", "corpus_file"), "undo") if own else None,
    ]
    name = shorten(view.corpus_file) or ("pasted" if own else "built-in")
    return Group("corpus-menu", controls, f"Corpus: {name}", "library_books")


def experiment(run: Run) -> Experiment:
    return run.unblocked(_UNBLOCKED).experiment


def key(run: Run, view: View, *more: object) -> Key:
    return run.model.name, "atlas", source(run, view).digest, experiment(run), *more


def demands(run: Run, texts: int, size: int, longest: int) -> tuple[float, int]:
    """The cost and the bytes of reading so many texts, of `size` characters in all."""
    model, tokens = run.model, min(longest // _BYTES_IN_A_TOKEN + 2, run.model.token_limit)
    usual = min(size // _BYTES_IN_A_TOKEN // max(texts, 1) + 1, tokens)
    cost = texts * (multiply_adds(model.config, {"blocks": usual}) + usual * _COST_OF_TAGGING)
    return cost, batch_bytes(model, tokens, max(BATCH_TOKENS // tokens, 1))


def _sizes(run: Run, texts: Source) -> tuple[int, int, int]:
    """A broken file fails here, before any model runs."""

    def measure(_progress: Progress) -> tuple[int, int, int]:
        sizes = [len(line) for line in texts.lines() if line.strip()]
        return len(sizes), sum(sizes), max(sizes, default=0)

    return run.bench.do(Job(("", "corpus", texts.digest), "Reading the texts…", measure, 1e3 * len(texts.content)))


def atlas(run: Run, view: View) -> Atlas:
    texts, model, changes = source(run, view), run.model, experiment(run)
    count, size, longest = _sizes(run, texts)

    def work(progress: Progress) -> Atlas:
        done = 0

        def on_line(_number: int, _skipped: InputError | None) -> None:
            nonlocal done
            done += 1
            progress(done / count)

        return scan(model, texts.lines(), experiment=changes, on_line=on_line)

    cost, nbytes = demands(run, count, size, longest)
    return run.bench.do(Job(key(run, view), f"Scan {count:,} texts", work, cost, nbytes, optional=True))


def about(run: Run, view: View, measure: str) -> Shows:
    plain = run.unblocked(_UNBLOCKED)
    return Shows(run.model.name, source(run, view).name, str(plain.experiment), measure, plain.remark)


def profiled_head(run: Run, view: View) -> Head:
    """The chosen head. Only an encoder-decoder's encoder is scanned, and it may be the smaller stack."""
    config = run.model.config
    return Head(min(view.layer, config.n_layers - 1), min(view.head, config.n_heads - 1))


def known_line(run: Run, view: View) -> str:
    """What the chosen head does, if this model has been scanned. It starts no scan."""
    with suppress(HeadscopeError):  # the Heads page says what is wrong with the corpus
        found = run.bench.recall(key(run, view))
        if found and view.site == "self" and view.single_head is not None:
            return f"{describe(found, view.layer, view.head)} That is over {source(run, view).name}."
    return ""
