from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import settings

import headscope
from headscope.cli.main import main
from headscope.model import hub
from headscope.model.catalogue import CHINESE_BERT
from headscope.model.errors import LoadError
from headscope.toys.tasks import TASKS

pytest.register_assert_rewrite("claims")
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def bundled():
    return headscope.load(device="cpu")


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """The folder of a family's tiny random checkpoint. Tests must not change it."""
    from checkpoints import make_checkpoint

    return cache(lambda family: make_checkpoint(family, tmp_path_factory.mktemp(family.replace("/", "-"))))


@pytest.fixture(scope="session")
def tiny(checkpoint):
    return cache(lambda family: headscope.load(checkpoint(family), device="cpu"))


@pytest.fixture
def briefly(monkeypatch):
    """Toys train for only a few steps. Use a seed of your own, since the cache doesn't know."""
    for name, task in TASKS.items():
        monkeypatch.setitem(TASKS, name, task._replace(most_steps=4, steps_between=2))


@pytest.fixture
def run(capsys):
    """Runs the command line, and gives its status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_:
            status = exit_.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def no_chinese_bert(request, monkeypatch):
    """A Chinese lesson would download it. Outside the pretrained tests, it falls back to its English example."""

    def fetch(name, *rest, fetch=hub.fetch):
        if name == CHINESE_BERT:
            raise LoadError("These tests download nothing.")
        return fetch(name, *rest)

    if not request.node.get_closest_marker("pretrained"):
        monkeypatch.setattr(hub, "fetch", fetch)


@pytest.fixture(scope="session", autouse=True)
def no_component_scan():
    """Each AppTest would search all installed packages for components, which takes longer than our pages do."""
    with patch("streamlit.components.v2.manifest_scanner.scan_component_manifests", return_value=[]):
        yield
