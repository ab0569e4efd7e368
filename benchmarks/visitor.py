"""A visitor without a browser, who speaks Streamlit's WebSocket protocol."""

import json
import struct
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect


def _headers(packed: bytes) -> Iterator[dict[str, Any]]:
    while packed:
        (length,) = struct.unpack_from("<I", packed)
        yield (header := json.loads(packed[4 : 4 + length]))
        packed = packed[4 + length + header["arrayBytes"] :]


class Visitor:
    def __init__(self, url: str, page: str = "", **link: str) -> None:
        self.socket = connect(
            f"{url.replace('http', 'ws')}/_stcore/stream",
            subprotocols=["streamlit"],
            max_size=None,
            proxy=None,
            ping_interval=None,
        )
        self.box, self.buttons = "", dict[str, str]()
        if link:
            self.open(page, **link)

    def open(self, page: str = "", **link: str) -> float:
        """Like the other actions, it returns the seconds until the whole page has arrived."""
        self.page, self.query = page, urlencode(link)
        request = BackMsg()
        request.rerun_script.is_history_navigation = True  # so that the link is read
        return self._send(request)

    def enter(self, text: str) -> float:
        request = BackMsg()
        request.rerun_script.widget_states.widgets.add(id=self.box, string_value=text)
        return self._send(request)

    def click(self, label: str) -> float:
        request = BackMsg()
        request.rerun_script.widget_states.widgets.add(id=self.buttons[label], trigger_value=True)
        return self._send(request)

    def _send(self, request: BackMsg) -> float:
        request.rerun_script.query_string, request.rerun_script.page_name = self.query, self.page
        self.tokens, self.texts, self.problems = "", "", []
        start = time.perf_counter()
        self.socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self.socket.recv(timeout=600, decode=False))
            if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return time.perf_counter() - start
            if message.HasField("page_info_changed"):
                self.query = message.page_info_changed.query_string
            self._read(message.delta.new_element)

    def _read(self, element: Any) -> None:
        if element.text_area.label == "Sentence":
            self.box = element.text_area.id
        self.buttons[element.button.label] = element.button.id
        if element.HasField("alert") or element.HasField("exception"):
            self.problems.append(element.alert.body.replace("\\", "") or element.exception.message)
        self.texts += element.html.body
        if element.bidi_component.component_name in ("headscope_explorer", "headscope_live"):
            _focus, bulk = _headers(element.bidi_component.bytes)
            self.tokens = "".join(tick["label"] for tick in bulk["keys"] if not tick["special"])
