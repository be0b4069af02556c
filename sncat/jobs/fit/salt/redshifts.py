"""What `--redshift` says about each object."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Floats
from sncat.errors import SncatError
from sncat.jobs.fit.salt.options import FitSalt
from sncat.runs.inputs import Inputs
from sncat.schema import photoz
from sncat.storage.records import Part
from sncat.storage.store import Store

# From rows of `objects` to the fields of `Redshifts`. It must be picklable.
RedshiftSource = Callable[[pa.Table], tuple[Floats, ...]]


def redshift_source(options: FitSalt, inputs: Inputs) -> RedshiftSource:
    """Return the source that `--redshift` names, and record any run that it reads."""
    if not options.photoz_run:
        return partial(from_objects, options.redshift)
    run = inputs.run("photoz", options.photoz_run, photoz.PHOTOZ)
    if not run.has(photoz.PHOTOZ_PRIORS):
        raise SncatError(
            f"'{run.name}' gives redshifts without errors. Use a run of --method default or h2o."
        )
    return partial(_from_photoz, run.folder.store, run.parts(photoz.PHOTOZ_PRIORS), options.fixes_redshift)


def source_names(options: FitSalt, objects: pa.Table) -> pa.Array:
    """Return each object's `z_source`."""
    if options.redshift == "best":
        return pa.array(np.where(objects["z_spec"].is_valid(), "spec", "host"))
    name = options.redshift.partition(":")[0] if options.fixes_redshift else "fitted"
    return pa.repeat(name, len(objects))


def _from_photoz(store: Store, parts: list[Part], is_fixed: bool, objects: pa.Table) -> tuple[Floats, ...]:
    wanted = pc.field("object_id").isin(objects["object_id"].combine_chunks())
    rows = pa.concat_tables(store.read(part, filters=wanted) for part in parts)
    rows = rows.take(pc.index_in(objects["object_id"], rows["object_id"]))
    z, z_err = (np.array(rows[name], np.float64) for name in ("z", "z_err"))
    return (z, np.zeros(len(z)), z_err) if is_fixed else (z, z_err)


def from_objects(choice: str, objects: pa.Table) -> tuple[Floats, Floats]:
    """Return the redshifts that `choice` means, and the errors with which a fit takes them."""
    host, host_err, spec = (
        np.array(objects[name], np.float64) for name in ("z_host", "z_host_err", "z_spec")
    )
    zero = np.zeros(len(objects))
    return {
        "host": (host, zero),
        "spec": (spec, zero),
        "best": (np.where(np.isnan(spec), host, spec), zero),
        "free": (zero, zero + np.inf),
        "host-prior": (host, host_err),
    }[choice]
