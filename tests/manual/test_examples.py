"""The offline pages run in order, in one folder, as a reader would run them."""

import contextlib
import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import sncat
from sncat.cli import main
from tests.support.statistics import SIGMAS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def command_lines(code):
    """Return each command's words. A quoted argument may span lines."""
    pieces = re.findall(r"""(?:"[^"]*"|'[^'\n]*'|#.*|[^\n])+""", code.replace("\\\n", " "))
    return [words for piece in pieces if (words := shlex.split(piece, comments=True))]


def run_page(name):
    for language, code in blocks(ROOT / "docs" / name):
        if language == "python":
            exec(code, {})
        elif language == "sql":
            assert len(sncat.open().sql(code)), code
        else:
            for program, *words in command_lines(code):
                result = CliRunner().invoke(main, words, catch_exceptions=False)
                assert (program, result.exit_code) == ("sncat", 0), (words, result.stderr)


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(tmp_path_factory.mktemp("tutorial")):
        patch.delenv("SNCAT_CATALOG", raising=False)
        run_page("tutorial.md")
        yield sncat.open()


def test_the_tutorial_measures_the_w_that_it_promises(tutorial):
    fit = tutorial.sql("select * from history.cosmology_fits where run = 'my_w' and parameter = 'w'")
    assert list(fit["kind"]) == ["measurement"] * 2
    assert (abs(fit["value"] + 0.8) < SIGMAS * fit["error"]).all()


@pytest.mark.parametrize("page", ["sql.md", "figures.md"])
def test_examples_run_on_the_tutorials_catalogue(tutorial, page):
    run_page(page)


def test_the_example_of_a_view_runs(tutorial):
    (query,) = (code for language, code in blocks(ROOT / "docs/contributing.md") if language == "sql")
    assert tutorial.sql(query).set_index("run")["n_objects"]["toy_salt"] == 2000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_manual_parse(page):
    lines = [line for language, code in blocks(page) if language == "sh" for line in command_lines(code)]
    for words in (line[1:] for line in lines if Path(line[0]).name == "sncat"):
        words = words[: min([words.index(mark) for mark in "|>" if mark in words], default=None)]
        command, context = main, click.Context(main, **main.context_settings)
        while isinstance(command, click.Group) and words:
            _, words, _ = command.make_parser(click.Context(command, context)).parse_args(words)
            if words:
                _, command, words = command.resolve_command(context, words)
        if "--help" not in words:
            command.make_context("example", words, context)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", prose(page))
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []
