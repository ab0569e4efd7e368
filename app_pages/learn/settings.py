from ...panels import Setting
from ...panels.codecs import FLAG, INDEX, TEXT, one_of

LESSON = Setting("lesson", "", TEXT)
SLIDE = Setting("slide", 0, INDEX, resets_with=(LESSON,))
LANGUAGE = Setting("language", "en", one_of("en", "zh"))
PRESENT = Setting("present", False, FLAG)

PLACE = (LESSON, SLIDE, LANGUAGE, PRESENT)  # all that outlasts a step
