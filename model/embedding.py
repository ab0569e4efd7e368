"""One vector for a whole text, made as sentence-transformers makes it."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from ..language import listed, message_of, msg
from . import embedding_files as files
from .checkpoint import Settings, read_optional_json
from .config import Config
from .encoding import Encoding
from .errors import InputError, LoadError
from .inputs import TEXT
from .pooling import Dense, Step, pooled_parts
from .runner import pad, run_batch

if TYPE_CHECKING:
    from .model import Model

TOKEN_VECTORS = "hook_final"  # of an encoder-decoder, that is its encoder's
_ENCODER_ALONE = "t5", "mt5", "umt5", "longt5", "marian", "m2m_100", "pegasus"  # of the rest, the library runs both


@dataclass(frozen=True, eq=False)
class Embedder:
    """How a model makes a text's vector. Without sentence-transformers' files, these are that library's defaults."""

    poolings: tuple[str, ...] = ("mean",)
    pools_prompt: bool = True
    steps: tuple[Step, ...] = ()
    width: int | None = None  # only so many of the vector's numbers are kept
    prompts: Mapping[str, str] = field(default_factory=dict)  # by name
    default_prompt: str = ""  # its name
    lower_case: bool = False
    most_tokens: int | None = None  # the library cuts a text there
    cuts_start: bool = False
    similarity: str = "cosine"  # what its authors compare vectors by
    is_declared: bool = False  # whether the model has those files
    refusal: str = ""  # why there is no vector. The model still opens, for its attention

    def require(self) -> None:
        if self.refusal:
            raise LoadError(self.refusal)

    def prompt(self, name: str | None = None) -> str:
        """Give the text of a prompt, or of the default one."""
        if name is None:
            return self.prompts.get(self.default_prompt, "")
        if isinstance(name, str) and name in self.prompts:
            return self.prompts[name]
        if name in ("query", "document"):  # the library gives every model these two
            return ""
        if not self.prompts:
            raise InputError(msg("This model has no prompts, so it has none named {name}.", name=repr(name)))
        raise InputError(
            msg("There is no prompt {name}. Choose from {names}.", name=repr(name), names=listed(self.prompts))
        )

    def __call__(self, states: Tensor, skipped: int = 0) -> Tensor:
        """[..., width] from [..., token, d_model]. The first `skipped` tokens aren't pooled."""
        vectors = pooled_parts(states, self.poolings, skipped).sum(-2)
        for step in self.steps:
            vectors = step(vectors)
        return vectors[..., : self.width]

    @property
    def is_sum(self) -> bool:
        """Whether a text's vector is a sum of parts that each come from one token's vector."""
        return not any(isinstance(step, Dense) and step.activation for step in self.steps)

    @property
    def reads_one_token(self) -> bool:
        return self.poolings in (("cls",), ("lasttoken",))

    def parts(self, states: Tensor, skipped: int = 0) -> Tensor:
        """[token + 1, width]: what each token adds to the text's vector, and then what biases add."""
        parts = functional.pad(pooled_parts(states, self.poolings, skipped), (0, 0, 0, 1))
        for step in self.steps:
            parts = step.on_parts(parts)
        return parts[:, : self.width]


@torch.inference_mode(False)  # a gradient may later pass through its weights
def read_embedder(checkpoint: Path | None, config: Config) -> Embedder:
    try:
        return _read(checkpoint, config) if checkpoint else Embedder()
    except LoadError as error:
        is_declared = checkpoint is not None and (checkpoint / files.MODULES).exists()
        return Embedder(is_declared=is_declared, refusal=message_of(error))


def _read(folder: Path, config: Config) -> Embedder:
    network = Settings(read_optional_json(folder / "config.json"))
    tokenizer = Settings(read_optional_json(folder / "tokenizer_config.json"))
    if config.decoder and network.get("model_type") not in _ENCODER_ALONE:
        raise LoadError(msg("Headscope can't make a text's vector with this kind of encoder-decoder."))
    limits = tokenizer.get("model_max_length"), config.n_positions
    plain = Embedder(
        most_tokens=min((each for each in limits if isinstance(each, int)), default=None),
        cuts_start=tokenizer.get("truncation_side") == "left",
    )
    if not (listing := files.find(folder, [files.MODULES])):
        if tokenizer.get("chat_template") or (folder / "chat_template.jinja").exists():
            raise files.reads_as_chat()
        writes = str([*network.get("architectures", ()), ""][0]).endswith("ForCausalLM")
        return replace(plain, poolings=("lasttoken",)) if writes and network.get("is_causal", True) else plain
    modules = files.read_modules(listing)
    files.check_order(modules)
    text = files.read_text_settings(folder)
    whole = files.settings_in(folder, files.MODEL_SETTINGS)
    whole.only("model_type", "SentenceTransformer")
    prompts = {name: prompt for name, prompt in files.typed(whole, "prompts", dict, {}).items() if prompt}
    if not all(isinstance(prompt, str) for prompt in prompts.values()):
        raise whole.refusal("prompts")
    whole.only("default_prompt_name", "query", "document", *whole.get("prompts", ()))
    poolings, pools_prompt = files.read_pooling(folder, modules[1])
    width = config.embed_width if config.causal else config.d_model  # a narrow decoder projects its output back
    return replace(
        plain,
        poolings=poolings,
        pools_prompt=pools_prompt,
        steps=files.read_steps(folder, modules[2:], len(poolings) * width),
        width=None if whole.get("truncate_dim") is None else whole.size("truncate_dim"),
        prompts=prompts,
        default_prompt=whole.get("default_prompt_name", ""),
        lower_case=bool(files.typed(text, "do_lower_case", int)),
        most_tokens=plain.most_tokens if text.get("max_seq_length") is None else text.size("max_seq_length"),
        similarity=files.typed(whole, "similarity_fn_name", str, "cosine"),
        is_declared=True,
    )


def as_read(model: Model, text: str, prompt: str) -> str:
    """Put a text behind its prompt, and in lower case if the model's files ask for that."""
    if not model.embedder.lower_case:
        return prompt + text
    specials = sorted(model.tokenizer.special_tokens, key=len, reverse=True)
    return re.sub("|".join([*map(re.escape, specials), "(.)"]), _lowered, prompt + text)


def _lowered(found: re.Match[str]) -> str:
    """Special tokens stay. Letters go one by one, as in the tokenizers library, which knows no final sigma."""
    return found[0].lower() if found[1] else found[0]


def unpooled_tokens(model: Model, prompt: str) -> int:
    """Count a text's first tokens that the pooling leaves out as its prompt's."""
    if model.embedder.pools_prompt or not prompt:
        return 0
    pieces = model.tokenizer.encode(as_read(model, "", prompt)).pieces
    return len(pieces) - any(piece.special or piece.unknown for piece in pieces[-1:])


def kept_tokens(encoding: Encoding, embedder: Embedder) -> list[int]:
    """List the tokens that the library reads. It cuts the text's own, and keeps those that the tokenizer added."""
    own = [at for at, piece in enumerate(encoding.pieces) if piece.span is not None]
    excess = max(len(encoding) - (embedder.most_tokens or len(encoding)), 0)
    cut = set((own if embedder.cuts_start else own[::-1])[:excess])
    return [at for at in range(len(encoding)) if at not in cut]


def embed(model: Model, text: str, prompt_name: str | None = None) -> Tensor:
    embedder = model.embedder
    embedder.require()
    prompt = embedder.prompt(prompt_name)
    unlimited = replace(model.inputs, token_limit=sys.maxsize)
    is_blank = not isinstance(text, str) or not text.strip()  # that is refused, with a prompt or without
    whole = unlimited.encode(text if is_blank else as_read(model, text, prompt))
    read = replace(whole, pieces=tuple(whole.pieces[at] for at in kept_tokens(whole, embedder)))
    model.inputs.checked(read, TEXT)
    model.room.check({"blocks": len(read)}, [TOKEN_VECTORS])
    states = run_batch(model.network, pad(model.network, [read]), [TOKEN_VECTORS])[TOKEN_VECTORS][0].cpu()
    return embedder(states, unpooled_tokens(model, prompt))
