"""The manual's commands give the output that it shows, but for fractions."""

import doctest
import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "command-line.md"


def test_the_manual(run):
    page = PAGE.read_text("utf-8")
    for name, content in re.findall(r"^```csv (\S+)\n(.*?)^```", page, re.S | re.M):
        Path(name).write_text(content)
    examples = re.findall(r"^\$ probclf (.*?)\n(.*?)^(?=\$|```)", page, re.S | re.M)
    assert len(examples) > 5
    for command, expected in examples:
        output = run("", *shlex.split(command)).out
        pair = (re.sub(r"[-+]?\d+\.\d+(e-\d+)?", "0", text) for text in (expected, output))
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(*pair, flags), output
