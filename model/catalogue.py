"""The models that the picker offers, and that a link may open without asking."""

from typing import NamedTuple

from ..language import CHINESE, ENGLISH, msg

BUNDLED = "bundled"
BERT = "google-bert/bert-base-uncased"
CHINESE_BERT = "google-bert/bert-base-chinese"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
GPT2 = "openai-community/gpt2"
ROBERTA = "FacebookAI/roberta-base"
PARSER_EN = "parser-en"
PARSER_ZH = "parser-zh"


class Entry(NamedTuple):
    title: str
    architecture: str
    megabytes: int  # to download
    language: str = ENGLISH
    opens_on: tuple[int, int] | None = None  # a layer and head; otherwise one is measured
    base: str | None = None  # for an adapter in our assets, the model that it tunes


CATALOGUE = {
    BUNDLED: Entry(msg("Headscope parser"), "encoder", 0, opens_on=(4, 5)),
    PARSER_EN: Entry(msg("Tuned English parser"), "encoder", 499, base=ROBERTA),
    BERT: Entry("BERT", "encoder", 440),
    "distilbert/distilbert-base-uncased": Entry("DistilBERT", "encoder", 268),
    SENTIMENT: Entry(msg("DistilBERT for sentiment"), "encoder", 268),
    ROBERTA: Entry("RoBERTa", "encoder", 499),
    "answerdotai/ModernBERT-base": Entry("ModernBERT", "encoder", 599),
    "albert/albert-base-v2": Entry("ALBERT", "encoder", 47),
    "sentence-transformers/all-MiniLM-L6-v2": Entry(msg("MiniLM for similarity"), "encoder", 91),
    CHINESE_BERT: Entry(msg("Chinese BERT"), "encoder", 412, CHINESE, opens_on=(4, 9)),
    PARSER_ZH: Entry(msg("Tuned Chinese parser"), "encoder", 412, CHINESE, opens_on=(4, 9), base=CHINESE_BERT),
    GPT2: Entry("GPT-2", "decoder", 548),
    "EleutherAI/pythia-70m": Entry("Pythia 70M", "decoder", 166),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Entry("SmolLM2 135M", "decoder", 269),
    "google-t5/t5-small": Entry("T5 small", "encoder-decoder", 242),
}


def split_revision(name: str) -> tuple[str, str | None]:
    """`name@revision` names a branch, a tag or a commit."""
    repository, at, revision = name.partition("@")
    return repository, revision if at else None


def model_title(name: str) -> str:
    repository, revision = split_revision(name)
    if repository not in CATALOGUE:
        return name
    title = CATALOGUE[repository].title
    return msg("{model} at {revision}", model=title, revision=revision) if revision else title


def catalogue_language(name: str) -> str | None:
    """Only a catalogue model's language is known."""
    entry = CATALOGUE.get(split_revision(name)[0])
    return entry.language if entry else None


def catalogue_base(name: str) -> str | None:
    """Give the model that a catalogue model was tuned from."""
    return CATALOGUE[name].base if name in CATALOGUE else None


def canonical(name: str) -> str:
    """Expand the old names without an owner, such as `gpt2`, that tutorials still use."""
    owners = ("google-bert", "distilbert", "FacebookAI", "albert", "openai-community", "google-t5")
    repository, _ = split_revision(name)
    return next((f"{owner}/{name}" for owner in owners if f"{owner}/{repository}" in CATALOGUE), name)
