"""A tree's LaTeX, compiled."""

import os
import shutil
import subprocess

import pytest

import headscope


@pytest.mark.skipif(not shutil.which("pdflatex") and not os.environ.get("CI"), reason="No LaTeX.")
def test_a_tree_with_awkward_characters_compiles(bundled, tmp_path):
    tree = headscope.parse(bundled.run("“It’s $5 & 10% [off],” said #1 a_b {x} ~ ^ \\ < = > café.")).tree
    assert {"$", "%", "&", "“", "”"} <= set(tree.words)
    document = (
        f"\\documentclass{{article}}\\usepackage{{forest}}\\begin{{document}}\n{tree.forest()}\n\\end{{document}}"
    )
    (tmp_path / "tree.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "tree.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "tree.log").read_text(errors="replace")
