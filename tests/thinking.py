"""A chat checkpoint whose template has a switch like Qwen3's, and two variables that are no switches."""

import shutil

from checkpoints import CHAT_TEMPLATE

THINKING_TEMPLATE = (
    "{{ date }}{% for skill in skills %}{{ skill }}{% endfor %}"
    + CHAT_TEMPLATE
    + "{% if enable_thinking is defined and enable_thinking is false %}<think></think>\n{% endif %}"
)


def thinking_copy(chat_folder, place):
    folder = shutil.copytree(chat_folder, place / "thinking")
    (folder / "chat_template.jinja").write_text(THINKING_TEMPLATE)
    return folder
