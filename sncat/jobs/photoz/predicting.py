"""A trained redshift model applied to objects, and its answers as stored rows."""

import numpy as np
import pyarrow as pa

from sncat.arrays import Floats, Ints
from sncat.curves import to_lists
from sncat.jobs.photoz.features import PeakedCurves
from sncat.jobs.scored import report_scored_on
from sncat.jobs.training.predictions import ROWS_IN_A_GROUP, object_rows
from sncat.jobs.training.sample import Objects
from sncat.learning.photoz.h2o_automl import AutoML
from sncat.learning.photoz.redshift_model import COLUMNS, RedshiftModel
from sncat.parallel import ordered_map
from sncat.runs.output import Output
from sncat.schema.photoz import PHOTOZ, PHOTOZ_PRIORS

AT_ONCE = 2000  # objects, whose densities one thread holds
_SUMMARY = """
with counts as (
    select count(distinct trial) as trials, count(*) as predictions,
        count_if(outside_training)::bigint as outside_training,
        sum(host_disagrees::integer)::bigint as hosts_disagree
    from photoz where run = $run
)
select * from counts, (
    select round(avg(columns('^(rmse|sigma_mad|coverage_..)$')), 4), sum(n)::bigint as scored
    from photoz_scores where run = $run
)
"""


def model_rows(model: RedshiftModel, values: Floats, curves: PeakedCurves | None, positions: Ints) -> Floats:
    """Return `RedshiftModel.rows` for these positions. `values` holds every object's features."""

    def of_block(block: Ints) -> Floats:
        return model.rows(values[block], curves.read(block) if curves else None)

    blocks = np.array_split(positions, 1 + len(positions) // AT_ONCE)
    return np.vstack(list((map if isinstance(model.regressor, AutoML) else ordered_map)(of_block, blocks)))


def redshift_rows(objects: Objects, trial: int, positions: Ints, rows: Floats) -> dict[str, object]:
    """Return one trial of `photoz` from `RedshiftModel.rows`."""
    columns, quantiles = dict(zip(COLUMNS, rows.T, strict=False)), rows[:, len(COLUMNS) :]
    p_wrong = columns["p_wrong_host"]
    derived = {
        "quantiles": to_lists(quantiles, ~np.isnan(quantiles[:, 0])),
        "outside_training": columns["outside_training"] == 1,
        "host_disagrees": pa.array(p_wrong > 0.5, mask=np.isnan(p_wrong)),
    }
    return object_rows(objects.ids, {trial: positions}) | columns | derived


def write_redshifts(output: Output, objects: Objects, trial: int, positions: Ints, rows: Floats) -> None:
    output.write(PHOTOZ, redshift_rows(objects, trial, positions, rows), ROWS_IN_A_GROUP)


def prior_rows(objects: Objects, positions: Ints, rows: Floats, *, out_of_fold: bool) -> pa.Table:
    """Return the rows of `photoz_priors`: none if the method has no errors."""
    z, z_err = (rows[:, COLUMNS.index(name)] for name in ("z", "z_err"))
    named = {"object_id": objects.ids.take(positions), "out_of_fold": np.full(len(z), out_of_fold)}
    return pa.table(named | {"z": z, "z_err": z_err}).filter(~np.isnan(z_err))


def write_priors(
    output: Output, objects: Objects, positions: Ints, rows: Floats, *, out_of_fold: bool
) -> None:
    if len(priors := prior_rows(objects, positions, rows, out_of_fold=out_of_fold)):
        output.write(PHOTOZ_PRIORS, priors)


def report_scores(output: Output) -> None:
    """Report the counts, and the mean scores of the trials if any object has a known redshift."""
    (summary,) = output.query(_SUMMARY, {"run": output.pending.name}).to_pylist()
    scored = summary.pop("scored")
    output.report(**{name: value for name, value in summary.items() if value is not None})
    if scored:
        report_scored_on(
            output, "z", scored=scored, predicted=summary["predictions"], trials=summary["trials"]
        )
