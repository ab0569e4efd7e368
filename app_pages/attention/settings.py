from ...analysis.heads import HEAD_SCORES
from ...panels.codecs import one_of
from ...panels.setting import Setting

SCORE = Setting("score", "", one_of("", *HEAD_SCORES, "link"))
GRID = Setting("grid", "sort", one_of("sort", "colour"))
