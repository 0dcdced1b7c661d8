from importlib import metadata

import pytest

from probclf.cli import _demo, main


def test_the_installed_command_gives_the_installed_version(capsys):
    (script,) = metadata.entry_points(group="console_scripts", name="probclf")
    with pytest.raises(SystemExit, match="0"):
        script.load()(["--version"])
    assert capsys.readouterr().out == f"probclf {metadata.version('probclf')}\n"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "frobnicate",
        "demo --fast",
        "predict m -k 0",
        "info m --top -1",
        "info m --form csv",
    ],
)
def test_a_wrong_command_line_gets_the_usage(line, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert capsys.readouterr().err.startswith("usage: probclf")


def test_an_interrupt_ends_quietly(monkeypatch, capsys):
    def interrupted(options):
        raise KeyboardInterrupt

    monkeypatch.setattr(_demo, "run", interrupted)
    assert main(["demo"]) == 130
    assert capsys.readouterr().err == ""
