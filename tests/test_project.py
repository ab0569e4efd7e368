"""What ships: the wheel, the public names, the example notebook and the docs' lists."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

import headscope
from headscope import api, figures
from headscope.app_pages.learn.names import PANELS, VIEWS
from headscope.app_pages.menu import SETTINGS

ROOT = Path(__file__).parent.parent
SHIPPED = (
    "analysis",
    "app_pages",
    "assets",
    "atlas",
    "cli",
    "language",
    "model",
    "pairs",
    "panels",
    "scheduling",
    "syntax",
    "toys",
    "ui",
    "viz",
    ".streamlit",
)


def test_the_wheel_holds_every_file_that_the_app_needs(tmp_path):
    unwanted = shutil.ignore_patterns(
        ".venv*", ".git", "node_modules", "__pycache__", "*.egg-info", "build", ".*_cache"
    )
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)
    needed = {
        path.relative_to(source).as_posix()
        for folder in SHIPPED
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    held = {name.removeprefix("headscope/") for name in zipfile.ZipFile(wheel).namelist()}
    assert needed | {"app.py", "py.typed"} <= held
    assert not any(name.startswith(("tests", "benchmarks")) for name in held)


def test_no_root_name_shadows_the_standard_library():
    assert not {path.stem for path in ROOT.iterdir()} & set(sys.stdlib_module_names)


def test_importing_the_package_is_light():
    check = "import sys, headscope; assert 'torch' not in sys.modules; headscope.load; assert not {'streamlit', 'transformers'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_docs_name_everything_public():
    assert headscope.__all__ == api.__all__
    for page, names in (
        ("api", [*headscope.__all__, *figures.__all__]),
        ("links", SETTINGS),
        ("lessons", [*PANELS, *VIEWS]),
    ):
        text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
        assert [name for name in names if not re.search(rf"`[\w.]*\b{name}\b", text)] == []


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(path):
        titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)


def test_the_example_notebook_runs():
    notebook = NotebookClient(nbformat.read(ROOT / "examples" / "tour.ipynb", 4), timeout=300).execute()
    outputs = [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]
    assert all(outputs)
    assert "showStandalone" in outputs[0][-1].data["text/html"]
