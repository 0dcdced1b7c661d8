"""Documents and their labels, a batch at a time."""

from collections.abc import Iterator, Sequence

from probclf._types import StrPath
from probclf.io._columns import label_column, prose_columns, text_columns
from probclf.io._labels import LabelColumn, labelled_blocks
from probclf.io._log import listed, quoted
from probclf.io._open import Dialect, open_records
from probclf.io._records import Batch, Block, Records


def read_documents(
    path: StrPath,
    *,
    text: str | Sequence[str] = (),
    label: str | None = None,
    labelled: bool = True,
    skip_incomplete: bool = False,
    input_format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    quotes: bool | None = None,
) -> Iterator[tuple[list[str], list[str]]]:
    r"""Stream a file's documents in batches of about a megabyte, for ``partial_fit``.

    Parameters
    ----------
    path : str or path-like
        CSV, TSV, JSON Lines, Parquet, fastText's ``__label__`` lines or bare lines, which
        may be compressed; a folder with a folder for each class; or "-", standard input.
    text : str or sequence of str, optional
        The column of the text, by name or by number from 1. Several are joined. By
        default the obvious one.
    label : str, optional
        The column of the labels. By default the obvious one.
    labelled : bool, default=True
        If false, no labels are looked for, and each batch's list of them is empty.
    skip_incomplete : bool, default=False
        Leave out rows with no label or a null for a text. By default they are an error.
    input_format : {"csv", "tsv", "jsonl", "parquet", "fasttext", "lines"}, optional
        This and those below are found from the file by default.
    encoding : str, optional
    delimiter : str, optional
    header : bool, optional
        Whether a row names the columns.
    quotes : bool, optional
        Whether quote marks enclose cells, or are text.

    Yields
    ------
    texts : list of str
    labels : list of str

    Raises
    ------
    DataFileError
        If the file is broken or ambiguous. The cure is given as an option of the command
        line: ``--no-header`` is ``header=False`` here, and so on.

    Warns
    -----
    DataFileWarning
        Of each guess and repair, and of all that is left out.

    Examples
    --------
    >>> from pathlib import Path
    >>> from probclf.io import read_documents
    >>> _ = Path("mail.csv").write_text("Label;Message\n007;Lunch, at noon?\n")
    >>> list(read_documents("mail.csv"))
    [(['Lunch, at noon?'], ['007'])]
    """
    text = [text] if isinstance(text, str) else list(text)
    wanted = [*text, *filter(None, [label])]
    dialect = Dialect(input_format, encoding, delimiter, header, quotes)
    with open_records(path, dialect, wanted, labelled) as records:
        for batch in documents(records, text, label, labelled, skip_incomplete):
            yield batch.X, batch.labels


def documents(
    records: Records,
    text: Sequence[str],
    label: str | None,
    labelled: bool,
    skip_incomplete: bool,
) -> Iterator[Batch]:
    """Yield the batches of an open file."""
    if not records.has_rows(required=labelled):
        return
    names, labels = text_columns(records, text, label), None
    if labelled:
        label = label_column(records, label, names)
        labels = LabelColumn(records, label, skip_incomplete, names)
    unused = [name for name in records.names if name not in (*names, label)]
    # Answers must come from the columns of training, which the model does not record.
    if not text and (unused := unused if labelled else prose_columns(records, unused)):
        records.log.note(f"columns not used: {listed(unused)}")
    for block, y in labelled_blocks(records, labels):
        yield Batch(block, _texts(records, block, names), y)


def _texts(records: Records, block: Block, names: list[str]) -> list[str]:
    columns, last = {name: block.column(name) for name in names}, records.names[-1]
    if block.spill:
        if last not in names:
            raise records.spill_error(block)
        what = f"rows that spill into unnamed columns, joined back onto {quoted(last)}"
        records.log.tally(what, block.places[min(block.spill)], len(block.spill))
        for i, rest in block.spill.items():
            columns[last][i] += rest
    texts = columns[names[0]]
    if len(columns) > 1:
        texts = [
            "\n".join(filter(None, row)) for row in zip(*columns.values(), strict=True)
        ]
    if not all(texts):
        place = block.places[texts.index("")]
        records.log.tally("rows with no text, kept as empty", place, texts.count(""))
    return texts
