"""Streaming labelled documents and tables from files, as people save them.

``docs/data-files.md`` gives the formats and the rules.
"""

# bytes --_source--> lines of UTF-8 --a format--> named cells --> documents or a table

from probclf.io._documents import read_documents
from probclf.io._log import DataFileError, DataFileWarning
from probclf.io._table import read_table

__all__ = ["DataFileError", "DataFileWarning", "read_documents", "read_table"]
