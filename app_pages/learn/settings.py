from ...panels import Setting, View
from ...panels.codecs import FLAG, INDEX, TEXT

LESSON = Setting("lesson", "", TEXT)
SLIDE = Setting("slide", 0, INDEX, resets_with=(LESSON,))
PRESENT = Setting("present", False, FLAG)

PLACE = (LESSON, SLIDE, View.language, PRESENT)  # all that outlasts a step
