"""The commands that run a whole analysis."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from sncat.cli.common import catalog, echo_run, echo_table, scheduler_option
from sncat.cli.figures import report_file
from sncat.errors import SncatError
from sncat.runs.options import convert

if TYPE_CHECKING:
    from sncat.recipes.comparison import Line

settings_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="Set a parameter of the recipe."
)


@click.command(params=[scheduler_option()])
@click.argument("recipe")
@settings_option
def run(recipe: str, settings: tuple[str, ...]) -> None:
    """Run the steps of a TOML file, or of a built-in recipe, that are not current."""
    _run_steps(recipe, parameters_from(settings))


def parameters_from(settings: tuple[str, ...]) -> Mapping[str, str]:
    try:
        return cast(Mapping[str, str], convert(settings, Mapping[str, str]))
    except ValueError as error:
        raise SncatError(f"--set: {error}.") from None


@click.command(params=[scheduler_option()])
@report_file
def demo(output: Path) -> None:
    """Run the whole pipeline on simulated surveys, with no download, and write its report."""
    from sncat.recipes.steps import built_in

    click.echo(
        "Both surveys are simulated: 'demo' with w = -1, and 'demo_target' with w = -0.8 and no truth."
    )
    names = _run_steps(str(built_in()["demo"]), {})
    click.echo(
        "The classifier's scores are on the simulated objects of 'demo' that it was not trained on. "
        "Real data are harder.\nThe forecast reads the truth of 'demo'. The measurement reads none, but its "
        "data and its corrections come from one simulator."
    )
    click.echo(f"Report: {catalog().report(output, *names, title='sncat demo, on simulated surveys')}")


def _run_steps(recipe: str, parameters: Mapping[str, str]) -> list[str]:
    from sncat.recipes.steps import read_steps

    steps, target = read_steps(recipe, parameters), catalog()
    for options in steps:
        echo_run(target.submit(options))
    return [options.name for options in steps]


@click.command(params=[scheduler_option()])
@click.argument("paper")
@settings_option
def reproduce(paper: str, settings: tuple[str, ...]) -> None:
    """Run a paper's analysis, and print its results beside the published ones.

    PAPER is classification-2020, cosmology-2020 or photoz-2022, which need
    --set data=SIMGEN_PUBLIC_DES.tar.gz; or pantheon-plus, which needs the release's Pantheon+_Data folder.
    """
    for at, table in enumerate(catalog().reproduce(paper, **parameters_from(settings))):
        click.echo("\n" * bool(at) + "\n".join(filter(None, [table.title, table.note])) + "\n")
        if any(line.published for line in table.lines):
            rows = [
                (*line[:2], line.published or "", _text(line, table.digits), line.trials or "")
                for line in table.lines
            ]
            echo_table(["", "", "published", "sncat", "trials"], rows)
        else:
            cells = {line[:2]: _text(line, table.digits) for line in table.lines}
            names, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
            echo_table(
                ["", *columns], [[name, *(cells.get((name, one), "") for one in columns)] for name in names]
            )


def _text(line: "Line", digits: int) -> str:
    if line.value is None:
        return "not run"
    return " +- ".join(f"{value:.{digits}f}" for value in (line.value, line.sd) if value is not None)


COMMANDS = [run, demo, reproduce]
