from ...analysis.by_hand import Edit, read_edit
from ...panels import Setting
from ...panels.codecs import FLAG, Codec, list_of, whole_number

EDITS = Setting[tuple[Edit, ...]]("hand", (), list_of(Codec(read_edit), 200))
TOKENS = Setting("hand_tokens", 3, whole_number(3, 4))
HEAD = Setting("hand_head", 0, whole_number(most=1))
MASK = Setting("mask", False, FLAG)
