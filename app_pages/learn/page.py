from ...panels import Page
from .settings import PLACE

# Its sections are those of the lesson's step, which ui/learn.py sets up.
PAGE = Page("learn", "Learn", lambda _run, _view: (), PLACE)
