"""A command for each job, made from its options."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from click.core import ParameterSource

from sncat.cli.common import catalog, echo_run, scheduler_option
from sncat.jobs.registry import COMMANDS, ON_CLUSTER, options_class
from sncat.runs.options import Option, Options, declared, required_type

GROUPS = {"fit": "Fit a model to every light curve.", "import": "Bring in another tool's results."}
METAVARS: dict[object, str] = {int: "INTEGER", float: "NUMBER", Path: "PATH"}


class JobCommand(click.Command):
    """Builds its parameters only when it is run, which keeps `sncat --help` quick."""

    def __init__(self, options: type[Options]) -> None:
        super().__init__(options.command.split()[-1], callback=self._run, help=options.__doc__)
        self.options = options

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self.params:
            self.params = [_parameter(one) for one in declared(self.options) if not one.doc.python_only]
            self.params += [scheduler_option()] * (self.options.command in ON_CLUSTER)
        return super().get_params(ctx)

    def _run(self, **values: Any) -> None:
        source = click.get_current_context().get_parameter_source
        given = {name: value for name, value in values.items() if source(name) is not ParameterSource.DEFAULT}
        options = self.options(**given)
        echo_run(catalog().submit(options))


def add_job_commands(main: click.Group) -> None:
    for command in COMMANDS:
        group: Any = main
        for word in command.split()[:-1]:
            group = group.commands.setdefault(word, click.Group(word, help=GROUPS.get(word)))
        group.add_command(JobCommand(options_class(command)))


def _parameter(option: Option) -> click.Parameter:
    """Values stay text here: `Options` converts them, as it does for recipes and Python."""
    kind = required_type(option.type)
    repeats = get_origin(kind) in (Sequence, Mapping)
    required = option.default is MISSING
    if option.positional:
        return click.Argument(
            [option.name], nargs=-1 if repeats else 1, required=required, help=option.doc.help
        )
    if kind is bool:
        flags = f"{option.flag}/--no-{option.flag[2:]}" if option.default else option.flag
        return click.Option([flags], is_flag=True, default=option.default, help=option.doc.help)
    default = (
        ",".join(f"{one:g}" for one in option.default)
        if get_origin(kind) is tuple and isinstance(option.default, tuple)
        else option.default
    )
    shown = "" if required or repeats or default in (None, "") else f"  [default: {default}]"
    return click.Option(
        [option.flag, option.name],
        multiple=repeats,
        required=required,
        metavar=option.doc.metavar or _metavar(get_args(kind)[0] if repeats else kind),
        help=option.doc.help + shown,
    )


def _metavar(kind: object) -> str:
    return f"[{'|'.join(get_args(kind))}]" if get_origin(kind) is Literal else METAVARS.get(kind, "TEXT")
