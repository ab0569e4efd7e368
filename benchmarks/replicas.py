"""Two replicas behind the nginx configuration of the docs, with the one in use stopped. Needs nginx."""

import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

import driving
from common import report

_DOCS = Path(__file__).parent.parent / "docs" / "classroom.md"


def measure() -> None:
    if not shutil.which("nginx"):
        raise SystemExit("Install nginx to run this part.")
    with ExitStack() as stack:
        replicas = [stack.enter_context(driving.app("--shared")) for _ in range(2)]
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), driving.free_port()
        site = re.findall(r"```nginx\n(.*?)```", _DOCS.read_text(encoding="utf-8"), re.DOTALL)[0].replace(
            "listen 80", f"listen 127.0.0.1:{port}"
        )
        for placeholder, (url, _) in zip(("127.0.0.1:8501", "127.0.0.1:8502"), replicas, strict=True):
            site = site.replace(placeholder, url.removeprefix("http://"))
        main = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {site} }}"
        (folder / "nginx.conf").write_text(main)
        stack.enter_context(driving.running(["nginx", "-c", folder / "nginx.conf", "-e", folder / "errors"], port))

        page = driving.launch(stack.enter_context(sync_playwright())).new_page()
        driving.visit(page, f"http://127.0.0.1:{port}", ablate="1.1")
        driving.type_sentence(page, "Replicas share no state.")
        page.locator(".grid canvas").press("ArrowDown")
        page.locator(".query .token").nth(2).click()
        page.mouse.move(0, 0)
        driving.settle(page)
        before = [page.locator(part).inner_text() for part in (".explorer", ".st-key-hs-banner")]

        serving = [
            p for _, p in replicas if any(c.status == "ESTABLISHED" for c in psutil.Process(p.pid).net_connections())
        ]
        assert len(serving) == 1, "routing should be sticky"
        serving[0].kill()
        page.reload()
        driving.settle(page)
        same = before == [page.locator(part).inner_text() for part in (".explorer", ".st-key-hs-banner")]
        report("a reload after its replica stops", "the same view" if same else "another view", met=same)
