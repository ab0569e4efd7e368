"""All that we assume about Streamlit beyond its documented API. pyproject.toml pins the version that has it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from streamlit import runtime
from streamlit.components.v1 import declare_component
from streamlit.runtime.scriptrunner import get_script_run_ctx


def _test_id(name: str) -> str:
    return f'[data-testid="{name}"]'


# Parts of Streamlit's page. Our style sheets name them as $main and so on, and our scripts are handed them.
SELECTORS = {
    "app": _test_id("stApp"),
    "scroller": _test_id("stMain"),
    "main": _test_id("stMainBlockContainer"),
    "header": _test_id("stHeader"),
    "logo": _test_id("stHeaderLogo"),
    "skip_link": 'a[href="#stMain"]',
    "menu_place": f"{_test_id('stToolbar')} > div > :last-child",
    "page_group": _test_id("stTopNavSection"),
    "sidebar": _test_id("stSidebar"),
    "sidebar_link": _test_id("stSidebarNavLink"),
    "sidebar_list": f"{_test_id('stSidebarNavItems')}, {_test_id('stSidebarNavItems')} li",
    "sidebar_closer": f"{_test_id('stSidebarCollapseButton')} button",
    "wrapper": _test_id("stLayoutWrapper"),
    "column": _test_id("stVerticalBlock"),
    "row": _test_id("stHorizontalBlock"),
    "element": _test_id("stElementContainer"),
    "child": f":is({_test_id('stElementContainer')}, {_test_id('stLayoutWrapper')})",
    "empty": _test_id("stEmpty"),
    "buttons": _test_id("stButtonGroup"),
    "field": f":is({', '.join(map(_test_id, ('stSelectbox', 'stMultiSelect', 'stSlider', 'stNumberInput')))})",
    "open_menu": _test_id("stPopoverBody"),
    "menu_button": _test_id("stPopoverButton"),
    "label": _test_id("stMarkdownContainer"),
    "primary": 'button[kind="primary"]',
    "tag": "[data-tag]",
    "typing_hint": _test_id("InputInstructions"),
    "progress": _test_id("stProgress"),
    "uploader": _test_id("stFileUploaderDropzone"),
    "options": '[role="listbox"]',
    "field_error": f'{_test_id("stTooltipErrorContent")}, {_test_id("stNumberInput")} [role="alert"]',
    "main_menu_button": _test_id("stMainMenu"),
    "main_menu": _test_id("stMainMenuPopover"),
    "all_pages": _test_id("stSidebarNavViewButton"),
    "status": f"{_test_id('stStatusWidget')}, {_test_id('stConnectionStatus')}",
    "dialog": _test_id("stDialog"),
    "stale": '[data-stale="true"]',
}


def runtime_id() -> int:
    """Each runtime has its own registry of components, and tests start many."""
    return id(runtime.get_instance())


@cache
def served_url(name: str, folder: Path, _runtime: int) -> str:
    """Streamlit serves the folder of a declared component, whatever it holds."""
    return f"component/{declare_component(name, path=folder).name}"


def connection() -> Callable[[], bool]:
    """Tells any thread whether this script's browser is still connected."""
    context = get_script_run_ctx()
    assert context is not None
    return partial(runtime.get_instance().is_active_session, context.session_id)


def forget_upload(file_id: str) -> None:
    """Free an upload, which Streamlit would keep for the whole session once its widget has gone."""
    context = get_script_run_ctx()
    assert context is not None
    context.uploaded_file_mgr.remove_file(context.session_id, file_id)  # type: ignore[attr-defined]


def came_through_history() -> bool:
    """Whether the browser's Back or Forward button caused this run."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)
