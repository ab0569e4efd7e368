from ...panels import Setting, View
from ...panels.codecs import FLAG, INDEX, one_of
from ...panels.embedding import SIMILARITY as SIMILARITY  # this page offers it, and so lists it for links

_INPUT = (View.model, View.text, View.second_text, View.target, View.chat, View.system)
_EXPERIMENT = (
    View.heads_off,
    View.attention_off,
    View.feed_forward_off,
    View.neurons_off,
    View.blocked,
    View.parts_off,
)

METHOD = Setting("method", "occlusion", one_of("occlusion", "integrated"))
# It counts from 1. Any number that no sentence has means the whole answer, which an experiment may shorten.
ANSWER_SENTENCE = Setting("answer_sentence", 0, INDEX, resets_with=_INPUT)
PASSAGE = Setting[int | None]("passage", None, INDEX, resets_with=(*_INPUT, View.unit))
REWRITE = Setting("rewrite", False, FLAG, resets_with=(*_INPUT, *_EXPERIMENT))  # without the fetching heads

# How many passages the visitor has asked to take out. That can take minutes, so no link or other choice starts it.
_WATCHED = (View.unit, View.whole, View.position, View.watch, View.versus, ANSWER_SENTENCE)
TAKEN_OUT = Setting("taken_out", 0, INDEX, resets_with=(*_INPUT, *_EXPERIMENT, *_WATCHED), in_links=False)
