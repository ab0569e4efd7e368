"""The server's memory over long use, and refusing huge input under a cap. Linux only."""

import re
import resource

from playwright.sync_api import sync_playwright

from headscope.model.catalogue import BERT

import driving
from common import gigabytes, report, seconds, sentence
from visitor import Visitor

_SWITCHES = ["distilbert/distilbert-base-uncased", "albert/albert-base-v2", "EleutherAI/pythia-70m", "bundled"]


def measure() -> None:
    with driving.app("--device=cpu") as (url, process):
        visitor, levels = Visitor(url, text="Hello"), []
        for _ in range(4):
            for _ in range(125):
                visitor.enter(sentence(20))
            for name in _SWITCHES:
                visitor.open(model=name, text=sentence(20))
                assert visitor.tokens, visitor.problems
            levels.append(gigabytes(process.pid, "VmRSS"))
        figures = ", ".join(f"{level:.2f}" for level in levels)
        report("after each 125 sentences and 4 model switches", f"{figures} GB", met=levels[-1] <= 1.05 * levels[1])

    with driving.app("--device=cpu", "--models", BERT) as (url, process):
        visitor = Visitor(url, model=BERT)
        for options in {}, {}, {"unit": "word"}, {"reading": "norms"}, {"reading": "scores"}, {"ablate": "3.3"}, {}:
            visitor.open(model=BERT, text=sentence(512), **options)
            assert visitor.tokens, visitor.problems
        peak = gigabytes(process.pid, "VmHWM")
        report("peak with BERT at 512 tokens", f"{peak:.2f} GB", met=peak < 2.5)

    with driving.app("--device=cpu", "--shared") as (url, process), sync_playwright() as playwright:
        visitor, page = Visitor(url, text="Hello"), driving.launch(playwright).new_page()
        driving.visit(page, url, "treebank")
        driving.click(page, "Your own treebank")
        cap = int(1e9 * (gigabytes(process.pid, "VmData") + 0.3))
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap, cap))
        taken = visitor.enter("word " * 2_000_000)
        report("refusing a 10 MB paste", f"{taken:.2f} s", visitor.problems[0], met=taken < 1)
        page.locator("input[type=file]").set_input_files(
            {"name": "big.ptb", "mimeType": "text/plain", "buffer": b"(" * 11_000_000}
        )
        taken = seconds(page.get_by_text(re.compile("must be .* or smaller")).first.wait_for)
        report("refusing an 11 MB upload", f"{taken:.2f} s", met=taken < 1)
