from ...analysis.composition import PARTS
from ...analysis.heads import HEAD_SCORES
from ...atlas.word_classes import CLASSES
from ...panels import Setting
from ...panels.codecs import FILE, TEXT, one_of
from ...panels.files import File

SECTION = Setting("atlas", "profile", one_of("profile", "classes", "words"))
PASTED = Setting("corpus", "", TEXT, is_subject=True)
UPLOAD = Setting[File | None]("corpus_file", None, FILE, is_subject=True)
ACROSS = Setting("across", "previous", one_of(*HEAD_SCORES))
UP = Setting("up", "induction", one_of(*HEAD_SCORES))
COMPOSES = Setting("composes", "k", one_of(*PARTS))
# A link leaves out a default, and a Chinese corpus then opens on measure words. So its pronouns need another name.
CHINESE_PRONOUN = "chinese_pronoun"
FROM_CLASS = Setting("from_class", "pronoun", one_of(*CLASSES, CHINESE_PRONOUN))
TO_CLASS = Setting("to_class", "noun", one_of(*CLASSES))
FROM_WORD = Setting("from_word", "", TEXT)
TO_WORD = Setting("to_word", "", TEXT)
