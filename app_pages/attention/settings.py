from ...analysis.heads import HEAD_SCORES
from ...panels import Setting
from ...panels.codecs import one_of

SCORE = Setting("score", "", one_of("", *HEAD_SCORES, "link"))
GRID = Setting("grid", "sort", one_of("sort", "colour"))
