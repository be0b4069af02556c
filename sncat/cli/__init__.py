"""The `sncat` command: parse, call the API, print."""

from typing import Any

import click

from sncat.cli import analyses, contents, environment, export, figures, query, upkeep
from sncat.cli.common import scheduler_option
from sncat.cli.jobs import add_job_commands
from sncat.errors import SncatError
from sncat.jobs.registry import ON_CLUSTER
from sncat.version import VERSION


class Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SncatError as error:
            raise click.ClickException(str(error)) from None
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise click.UsageError(" ".join(error.format_message().split())) from None


@click.group(
    "sncat", cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.option(
    "--catalog",
    metavar="PATH",
    help="The catalogue's folder, or a release's s3:// URL. By default, $SNCAT_CATALOG or ./catalog.",
)
@click.option("--at", metavar="TAG", help="Read the catalogue as it was at this tag.")
@click.version_option(VERSION, message="sncat %(version)s")
def main(catalog: str | None, at: str | None) -> None:
    """A catalogue database for supernova cosmology: from light curves to a cosmology fit."""
    context = click.get_current_context()
    takers = {name.split()[0] for name in ON_CLUSTER} | {command.name for command in analyses.COMMANDS}
    if "scheduler" in context.meta and context.invoked_subcommand not in takers:
        raise SncatError(f"--scheduler has no effect: `{context.invoked_subcommand}` runs in this process.")


main.params.insert(2, scheduler_option())
add_job_commands(main)
for module in (analyses, contents, environment, export, figures, query, upkeep):
    for command in module.COMMANDS:
        main.add_command(command)
