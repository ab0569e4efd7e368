from ...language import msg
from ...panels import Page
from .settings import LESSON, PRESENT, SLIDE

# Its sections are those of the lesson's step, which ui/learn.py sets up.
PAGE = Page("learn", msg("Learn"), lambda _run, _view: (), (LESSON, SLIDE, PRESENT))
