"""What every page is made of: settings, the view, the run, controls and panels. Nothing here knows Streamlit."""

from .controls import (
    AnyControl,
    Button,
    Choice,
    Control,
    Download,
    Group,
    Ordinal,
    Prompt,
    Several,
    Slider,
    Text,
    Upload,
)
from .needs import needs
from .page import Page, Section
from .panel import Panel, PanelMaker, Provenance, for_many_texts, heads_off, of_file, of_run, of_runs
from .run import Run
from .setting import Changes, Setting, declared_in, defaults
from .view import MapOptions, View, choosing
