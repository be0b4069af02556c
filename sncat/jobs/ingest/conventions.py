"""How a data set's files are read. An append keeps what earlier ingests were told, unless it is told anew."""

import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sncat.errors import SncatError
from sncat.jobs.ingest.options import Ingest
from sncat.runs.earlier import earlier_versions
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.storage.records import Run
from sncat.storage.store import file_kind

DEFINING = "defining_versions.json"  # their results' keys, which spare an append a walk through every version
DEFAULTS = {"limit_sigma": 5.0, "photflag_mask": 0}
SFD_SCALE = 0.86  # the recalibration of Schlafly & Finkbeiner (2011)


class Conventions(NamedTuple):
    """The options of `Ingest` that have these names."""

    column: dict[str, str]
    type_code: dict[str, str]
    limit_sigma: float
    photflag_mask: int
    zero_point: float | None
    exclude_band: list[str]
    dust_map: str | None
    mwebv_scale: float | None

    @property
    def dust_scale(self) -> float:
        return self.mwebv_scale or (SFD_SCALE if self.dust_map else 1.0)


def defining_versions(dataset: StoredRun) -> list[Run]:
    """Return a data set's first version, and then the later ones that may have changed its conventions."""
    if not dataset.has_file(DEFINING):
        return [dataset.record, *earlier_versions(dataset.record)][::-1]
    keys = json.loads(dataset.load(DEFINING))
    runs = sorted(dataset.folder.snapshot().with_results(keys), key=lambda run: run.name == dataset.name)
    by_key = {run.result.key: run for run in runs}
    return [by_key[key] for key in keys]


def write_defining_versions(earlier: StoredRun, versions: Sequence[Run], output: Output) -> None:
    """Note which of the earlier version's `defining_versions`, and this one, still have an effect."""

    def effect(some: Sequence[Run]) -> list[Conventions]:
        return [in_force(None, some, has_curves=has_curves) for has_curves in (False, True)]

    needed = [versions[0]]
    for version in (*versions[1:], output.pending):
        if effect([*needed, version]) != effect(needed):
            needed.append(version)
    for version in needed[1:]:  # a later one may have overruled it
        if effect(others := [other for other in needed if other is not version]) == effect(needed):
            needed = others
    if needed == list(versions) and earlier.has_file(DEFINING):
        output.keep(part for part in earlier.all_parts if part.kind == file_kind(DEFINING))
    else:
        output.save(DEFINING, json.dumps([version.result.key for version in needed]).encode())


def in_force(options: Ingest | None, versions: Sequence[Run], *, has_curves: bool) -> Conventions:
    """Return the newest value that was given for each option, and for each type code and column."""
    history = []
    for version in versions:
        if version.result.job == Ingest.command:
            stated = dict(version.options)
            if version.result.algorithm == 1:  # it stored its defaults as if they had been given
                stated |= {name: None for name, value in DEFAULTS.items() if stated[name] == value}
            # "No column has this role" was said of light curves, and "none names objects" of one layout.
            stated["column"] = {
                role: name
                for role, name in stated["column"].items()
                if name or (has_curves and role != "object_id")
            }
            history.append(stated)
    values: dict[str, Any] = {"column": {}, "type_code": {}, **DEFAULTS}
    values |= dict.fromkeys(("zero_point", "dust_map", "mwebv_scale"))
    excluded: list[str] = []
    for stated in [*history, options.written()] if options else history:
        for name, value in values.items():
            if stated.get(name) is not None:
                values[name] = value | stated[name] if isinstance(value, dict) else stated[name]
        excluded += [band for listed in stated.get("exclude_band", ()) for band in listed.split(",")]
    return Conventions(**values, exclude_band=list(dict.fromkeys(excluded)))


def check_zero_point(options: Ingest, conventions: Conventions, used: Collection[float]) -> None:
    """Refuse to choose between the data set's `--zero-point` and the one that a new table implies."""
    if options.zero_point is None and conventions.zero_point is not None:
        for implied in set(used) - {conventions.zero_point}:
            raise SncatError(
                f"'{options.name}' was read with --zero-point {conventions.zero_point:g}, and these files "
                f"imply {implied:g}. Say which holds for them with --zero-point."
            )
