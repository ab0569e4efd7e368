"""Letting a model write within its token limit: a continuation, a target or a chat's answer."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..language import msg
from .encoding import Encoding
from .errors import InputError
from .experiment import Experiment
from .generation import Written, usual_target_length, write
from .inputs import Inputs
from .network import Network
from .sampling import GREEDY, Sampling


@dataclass(frozen=True, eq=False, repr=False)
class Writer:
    network: Network
    inputs: Inputs

    def write(
        self,
        text: Encoding,
        most_tokens: int,
        experiment: Experiment | None = None,
        on_token: Callable[[Sequence[int]], object] | None = None,
        *,
        sampling: Sampling = GREEDY,
        begun: Sequence[int] = (),
    ) -> Written:
        """Write ids for `text`, from `begun` on, as far as the token limit allows. `on_token` is told all so far."""
        config = self.network.config
        if config.architecture == "encoder":
            raise InputError(msg("{model} is an encoder, and doesn't generate text.", model=self.inputs.model_name))
        room = self.inputs.token_limit - len(config.start_ids if config.decoder else text)
        return write(self.network, text, min(most_tokens, room), experiment, on_token, sampling=sampling, begun=begun)

    def target_for(self, source: Encoding, experiment: Experiment) -> Encoding:
        """Write an encoder-decoder's target, and warn the caller of `Model.run` if it is cut short."""
        written = self.write(source, usual_target_length(source), experiment)
        if written.stop_id is None:
            problem = f"The model hadn't finished after {len(written.ids)} tokens."  # English: a warning in Python
            advice = "For more, pass target=model.generate(text, max_new_tokens=...)."  # English
            warnings.warn(f"{problem} {advice}", stacklevel=3)
        return self.inputs.encode_written_target(written)

    def answered(
        self, prompt: Encoding, most_tokens: int, experiment: Experiment | None, sampling: Sampling
    ) -> Encoding:
        """Write a decoder's answer, and return the prompt followed by it."""
        written = self.write(prompt, most_tokens, experiment, sampling=sampling)
        return self.inputs.going_on(prompt, len(prompt), written.ids)

    def spell(self, text: Encoding, written: Written) -> str:
        """Turn the ids that were written for `text` into a string."""
        config = self.network.config
        decode = self.inputs.target_tokenizer.decode
        given = config.start_ids if config.decoder else text.ids[: text.open_length]
        # Decoding it all keeps the space before the first new token.
        return decode([*given, *written.ids]).removeprefix(decode(given)).rstrip("\ufffd")
