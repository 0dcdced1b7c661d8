"""A document on each line: bare, or with fastText's ``__label__`` words."""

import re
from collections.abc import Iterator

from probclf.io._log import Log, listed
from probclf.io._records import Block
from probclf.io._source import Lines

LABEL_WORD = re.compile(r"(?<!\S)__label__(\S*)\s?")
_PREFIX = "__label__"


def plain_blocks(lines: Iterator[Lines]) -> Iterator[Block]:
    """Yield every line, blank ones too, so that answers stay in step with the input."""
    for first, data in lines:
        texts = data.decode().split("\n")[:-1]
        yield Block(range(first, first + len(texts)), {"text": texts}.__getitem__)


def fasttext_blocks(lines: Iterator[Lines], log: Log, labelled: bool) -> Iterator[Block]:
    """Yield the lines that are not blank. Unless `labelled`, labels are only removed."""
    for first, data in lines:
        places, labels, texts = [], [], []
        for number, line in enumerate(data.decode().split("\n")[:-1], first):
            word, _, text = line.partition(" ")
            if word.startswith(_PREFIX) and word.isprintable() and line.count(_PREFIX) == 1:
                label = word[len(_PREFIX) :]
            elif line and not line.isspace():
                found = list(dict.fromkeys(LABEL_WORD.findall(line)))
                if labelled and len(found) > 1:
                    raise log.error(
                        f"it has the labels {listed(found)}, and a document takes one",
                        number,
                    )
                label, text = "".join(found[:1]), LABEL_WORD.sub("", line)
            else:
                log.tally("blank rows left out", number)
                continue
            places.append(number)
            labels.append(label)
            texts.append(text)
        if places:
            yield Block(places, {"label": labels, "text": texts}.__getitem__)
