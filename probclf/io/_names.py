"""The names that people give to columns, and the look of what is in them."""

import re
import unicodedata
from collections.abc import Sequence

# Within each kind, the first name wins over all the others.
TEXT = (
    *("text", "message", "body", "content", "document", "review", "sentence", "comment"),
    *("tweet", "utterance", "query", "question", "description", "post", "sms", "texts"),
    *("reviewtext", "commenttext", "tweettext", "messagetext", "texte", "texto"),
)
LABEL = (
    *("label", "class", "category", "target", "topic", "intent", "sentiment", "labels"),
    *("outcome", "klasse", "kategorie", "classe", "categoria"),
)
ROW_NUMBER = ("id", "index", "rowid", "unnamed0", "indexlevel0")

_NUMERIC = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")


def key(name: str) -> str:
    """Return what is left of a name without its case, spaces and underscores."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_:]+", "", folded)


def tidy(cell: str) -> str:
    """Return a name, label or category without what cannot be seen of it."""
    cell = cell.strip().rstrip("\0")
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


def looks_numeric(cell: str) -> bool:
    """Tell whether a cell is digits, with any sign and marks."""
    return len(cell) < 64 and bool(_NUMERIC.fullmatch(cell))


def column_names(cells: Sequence[str]) -> list[str]:
    """Name the columns after a header. One with no name is called by its number."""
    return [tidy(cell) or f"column {j}" for j, cell in enumerate(cells, 1)]
