from ...analysis.sweeps import HEAD_PARTS
from ...circuits.graph import PARTS, Graph
from ...language import msg
from ...model.catalogue import canonical
from ...model.config import Config
from ...model.sites import site_config
from ...pairs.built_in import SETS
from ...pairs.reading import ORDERS
from ...panels import Run, Setting, View
from ...panels.codecs import FILE, FLAG, INDEX, TEXT, Codec, one_of, whole_number
from ...panels.files import File
from ...panels.host import current_host
from ...panels.limits import below, unless


def _stack_of_b(run: Run, view: View) -> Config:
    config = current_host().model(view[MODEL_B]).config if view[MODEL_B] else run.model.config
    return site_config(config, view.site if config.decoder else "self")


def _node_limit(name: str, run: Run, _view: View) -> str:
    graph = Graph.whole(run.model.config)
    return unless(name in graph.by_name, msg("this model has no such part"))


SECTION = Setting("experiment", "heads", one_of("heads", "compare", "patch", "circuit", "order", "pairs"))
PART = Setting("part", "z", one_of(*HEAD_PARTS), needs="insides")
SHUFFLE = Setting("shuffle", 0, INDEX)

MODEL_B = Setting("other_model", "", Codec(lambda text: canonical(text.strip())), is_subject=True)
LAYER_B = Setting[int | None](
    "other_layer", None, INDEX, resets_with=(MODEL_B,), limit=lambda at, *of: below(at, _stack_of_b(*of).n_layers)
)
HEAD_B = Setting[int | None](
    "other_head", None, INDEX, resets_with=(MODEL_B,), limit=lambda at, *of: below(at, _stack_of_b(*of).n_heads)
)
# Set for a new comparison, which then chooses the head that it ranks first.
NEW_COMPARISON = Setting("new_comparison", False, FLAG, resets_with=(View.layer, View.head), in_links=False)

PAIR_SET = Setting("pair_set", "", one_of("", *SETS), resets_with=(View.model,), is_subject=True)
PASTED_PAIRS = Setting("pairs", "", TEXT, is_subject=True)
PAIRS_UPLOAD = Setting[File | None]("pairs_file", None, FILE, is_subject=True)
_OWN_PAIRS = PASTED_PAIRS, PAIRS_UPLOAD
GOOD_COLUMN = Setting("good_column", "", TEXT, resets_with=_OWN_PAIRS, is_subject=True)
BAD_COLUMN = Setting("bad_column", "", TEXT, resets_with=_OWN_PAIRS, is_subject=True)
ALTERNATE = Setting("alternate", "", one_of("", *ORDERS), resets_with=_OWN_PAIRS, is_subject=True)
STUDY = Setting("study", "accuracy", one_of("accuracy", "ablate", "top", "patch", "direct"))
SET_BY = Setting("set_by", "set", one_of("set", "zero"))

MOST_EDGES = 1000
CIRCUIT_OF = Setting("circuit_of", "texts", one_of("texts", "pairs"), is_subject=True)
EDGES = Setting("edges", 40, whole_number(1, MOST_EDGES))
NODE = Setting("node", "", TEXT, resets_with=(View.model,), limit=_node_limit)
PORT = Setting[str | None]("node_input", None, one_of(*PARTS), resets_with=(View.model, NODE))
NEURON = Setting[int | None](
    "neuron", None, INDEX, resets_with=(View.model, NODE), limit=lambda at, run, _: below(at, run.model.config.d_mlp)
)
SENDER = Setting("sender", "", TEXT, resets_with=(View.model, NODE, PORT), limit=_node_limit)
