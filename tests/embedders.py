"""Tiny sentence-embedding models: saved by sentence-transformers itself, or with the files that its older versions wrote."""

import json
import shutil

import torch
import transformers as hf

from checkpoints import write_json

WIDTH = 32
PROMPTS = {"query": "the fox: ", "document": "a dog: "}


def library(folder):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder), device="cpu", model_kwargs={"dtype": torch.float32})


def oracle(folder, texts, **options):
    """One at a time, since a tiny tokenizer may have no padding."""
    model = library(folder)
    return [model.encode(text, convert_to_tensor=True, **options) for text in texts]


def old_style(base, folder, flags=("mean_tokens",), dense=None, text=None, whole=None, **pooling):
    """`dense` is the class of an activation."""
    shutil.copytree(base, folder, dirs_exist_ok=True)
    kinds = ["Transformer", "Pooling", *(["Dense"] if dense else []), "Normalize"]
    modules = [
        {
            "idx": at,
            "name": str(at),
            "path": f"{at}_{kind}" if at else "",
            "type": f"sentence_transformers.models.{kind}",
        }
        for at, kind in enumerate(kinds)
    ]
    write_json(folder / "modules.json", modules)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 64, "do_lower_case": False} | (text or {}))
    if whole:
        write_json(folder / "config_sentence_transformers.json", whole)
    (folder / "1_Pooling").mkdir()
    pooling |= {"pooling_mode_mean_tokens": False} | {f"pooling_mode_{flag}": True for flag in flags}
    write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": WIDTH} | pooling)
    if dense:
        torch.manual_seed(0)
        (folder / "2_Dense").mkdir()
        sizes = {"in_features": WIDTH * len(flags), "out_features": 12}
        activation = f"{dense.__module__}.{dense.__name__}"
        write_json(folder / "2_Dense/config.json", sizes | {"bias": True, "activation_function": activation})
        weights = torch.nn.Linear(**sizes).state_dict(prefix="linear.")
        torch.save(weights, folder / "2_Dense/pytorch_model.bin")
    return folder


def new_style(base, folder, pooling="mean", steps=lambda modules: [], include_prompt=True, **options):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    torch.manual_seed(0)
    parts = [modules.Transformer(str(base), max_seq_length=20), modules.Pooling(WIDTH, pooling, include_prompt)]
    SentenceTransformer(modules=[*parts, *steps(modules)], device="cpu", **options).save(
        str(folder), create_model_card=False
    )
    return folder


def with_padding(base, folder):
    """A copy whose tokenizer is read as it was saved, and can pad."""
    shutil.copytree(base, folder)
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_file=str(base / "tokenizer.json"), pad_token="<pad>")
    tokenizer.add_special_tokens({"eos_token": "</s>"})
    tokenizer.save_pretrained(folder)
    return folder


def edit_json(path, change):
    write_json(path, change(json.loads(path.read_text())))
