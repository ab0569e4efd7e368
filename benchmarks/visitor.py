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
    def __init__(self, url: str, **link: str) -> None:
        self.socket = connect(
            f"{url.replace('http', 'ws')}/_stcore/stream", subprotocols=["streamlit"], max_size=None, proxy=None
        )
        self.query, self.box = urlencode(link), ""
        self.open(**link)

    def open(self, **link: str) -> None:
        self.query = urlencode(link)
        self.enter(None)

    def enter(self, text: str | None) -> float:
        """Type a sentence, and return the seconds until the whole page has arrived."""
        request = BackMsg()
        request.rerun_script.query_string = self.query
        if text is None:
            request.rerun_script.is_history_navigation = True  # so that the link is read
        else:
            request.rerun_script.widget_states.widgets.add(id=self.box, string_value=text)
        self.tokens, self.texts, self.problems = "", "", []
        start = time.perf_counter()
        self.socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self.socket.recv(timeout=120, decode=False))
            if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return time.perf_counter() - start
            if message.HasField("page_info_changed"):
                self.query = message.page_info_changed.query_string
            self._read(message.delta.new_element)

    def _read(self, element: Any) -> None:
        if element.text_area.label == "Sentence":
            self.box = element.text_area.id
        if element.HasField("alert") or element.HasField("exception"):
            self.problems.append(element.alert.body.replace("\\", "") or element.exception.message)
        self.texts += element.html.body
        if element.bidi_component.component_name == "headscope_explorer":
            _focus, bulk = _headers(element.bidi_component.bytes)
            self.tokens = "".join(tick["label"] for tick in bulk["keys"] if not tick["special"])
