"""A long text, shaded by a number for each of its tokens or words."""

from collections.abc import Sequence

from ...model.encoding import Encoding
from ...model.passages import passages
from ...model.segmentation import is_unspaced
from ...viz.document import Document, Part


def shaded_document(
    encoding: Encoding, starts: Sequence[int], texts: Sequence[str], values: Sequence[float], quantity: str
) -> Document:
    """`starts` has the first token of each part."""
    paragraphs = {each.start for each in passages(encoding, "paragraph")}
    spaced = {unit.start for unit in encoding.units if unit.label[:1] not in ",.;:!?" and not is_unspaced(unit.label)}
    gaps = ("" if at == starts[0] else "\n" if at in paragraphs else " " if at in spaced else "" for at in starts)
    return Document([Part(*each) for each in zip(texts, gaps, values, strict=True)], quantity)
