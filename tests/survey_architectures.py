"""Try every text architecture of the installed `transformers` on a tiny random checkpoint: `make architectures`.

Each must equal `transformers` or be refused with a message. Name some, to try only those.
"""

import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import torch
import transformers as hf
from architectures import CLASSES, TARGET, TEXT, errors, make_tiny

import headscope
from headscope.model.errors import LoadError, first_line

TOLERANCE = 1e-4


def outcome(family, folder):
    try:
        theirs = make_tiny(family, folder)
        ids = torch.arange(5, 17)[None]
        theirs(input_ids=ids, **({"decoder_input_ids": ids} if theirs.config.is_encoder_decoder else {}))
    except Exception as error:
        return "no tiny copy", first_line(error)
    try:
        model = headscope.load(folder, device="cpu")
    except LoadError as error:
        return "refused", str(error)
    if (worst := max(errors(model, theirs).values())) > TOLERANCE:
        return "WRONG", f"off by {worst:.1e}"
    config = model.config
    if config.can("insides"):
        return "converted", ""
    if config.output.causal and config.output.language_head and not _writes_alike(model):
        return "WRONG", "it writes other tokens than its logits favour"
    if config.can("heads_off"):
        trace = model.run(TEXT, target=TARGET if config.decoder else None)
        headscope.head_effects(trace, lambda each: each[each.final_hook].square().mean(), estimate=True)
    notes = [f"no {ability}" for ability in config.lacks if ability != "insides"]
    notes += [] if config.output.language_head else ["no language head"]
    notes += [f"no attention in {config.no_attention}"] if config.no_attention else []
    return "opened", "; ".join([config.architecture, *notes])


def _writes_alike(model):
    """Compare writing, which uses the model's cache, with one pass over all that was written."""
    source = model.inputs.encode(TEXT)
    written = model.writer.write(source, 4)
    if model.config.decoder:
        encodings = {"blocks": source, "decoder": model.inputs.encode_written_target(written)}
    else:
        encodings = {"blocks": model.inputs.going_on(source, source.open_length, written.ids)}
    logits = model.tracer.trace(encodings, headscope.Experiment()).logits
    return tuple(logits[-len(written.ids) - 1 : -1].argmax(-1).tolist()) == written.ids


def main(families):
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    warnings.simplefilter("ignore")
    counts = Counter()
    for family in families:
        with tempfile.TemporaryDirectory() as folder:
            try:
                kind, remark = outcome(family, Path(folder))
            except Exception as error:
                kind, remark = "WRONG", f"{type(error).__name__}: {first_line(error)}"
        counts[kind] += 1
        print(f"{family:28} {kind:13} {remark}", flush=True)
    print(f"transformers {hf.__version__}: {len(families)} architectures; {dict(counts)}")
    return counts["WRONG"] > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or sorted(CLASSES)))
