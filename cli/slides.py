"""`headscope slides`: a lesson as one offline HTML file."""

from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from ..model.errors import InputError
from ..model.files import check_writable, write_whole
from ..model.model import Model
from ..panels.bench import Bench
from ..panels.handout import handout
from ..panels.lessons import bundled_lessons, read_lesson_file
from .common import load_model


class _Bench(Bench):
    def __init__(self, arguments: Namespace) -> None:
        super().__init__()
        self.arguments = arguments

    def load(self, name: str) -> Model:
        return load_model(Namespace(**vars(self.arguments) | {"model": name}))


def run(arguments: Namespace) -> None:
    check_writable(arguments.output)
    lessons, path = bundled_lessons(), Path(arguments.lesson)
    if arguments.lesson not in lessons and not path.exists():
        raise InputError(f"{arguments.lesson} is neither a file nor one of the lessons: {', '.join(lessons)}.")
    lesson = lessons.get(arguments.lesson) or read_lesson_file(path)
    with tqdm(desc="Drawing", total=len(lesson.steps), unit=" slides", delay=1) as bar:
        page = handout(lesson, arguments.language, _Bench(arguments), bar.update)
    write_whole(arguments.output, page.encode())
