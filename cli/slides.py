"""`headscope slides`: a lesson as one offline HTML file."""

from argparse import Namespace
from pathlib import Path

from ..app_pages.learn.handout import handout
from ..app_pages.learn.lessons import Lesson, bundled_lessons, read_lesson_file
from ..app_pages.learn.steps import variant_models
from ..model.errors import HeadscopeError, InputError
from ..model.files import write_whole
from ..model.model import Model
from ..model.progress import progress_bar, report
from ..panels.host import Host
from .common import load_model


class _Host(Host):
    def __init__(self, arguments: Namespace) -> None:
        super().__init__()
        self.arguments = arguments

    def load(self, name: str) -> Model:
        return load_model(Namespace(**vars(self.arguments) | {"model": name}))


def run(arguments: Namespace) -> None:
    lessons = bundled_lessons()
    path = Path(arguments.lesson)
    if arguments.lesson not in lessons and not path.exists():
        raise InputError(f"{arguments.lesson} is neither a file nor one of the lessons: {', '.join(lessons)}.")
    lesson = lessons.get(arguments.lesson) or read_lesson_file(path)
    host = _Host(arguments)
    with host.answering():
        lacking = _lacking_models(lesson, arguments.language, host)
        with progress_bar("Drawing", "slides", total=len(lesson.steps)) as bar:
            page = handout(lesson, arguments.language, bar.update, lacking)
    write_whole(arguments.output, page.encode())


def _lacking_models(lesson: Lesson, language: str, host: Host) -> list[str]:
    """Try once to load each model that only this language's examples need."""
    lacking = []
    for name in variant_models(lesson, language):
        try:
            host.model(name)
        except HeadscopeError as error:
            report(f"The steps that need {name} get their English examples. {error}")
            lacking.append(name)
    return lacking
