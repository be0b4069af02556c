"""A stored redshift model's rows for one chunk."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sncat.arrays import Ints
from sncat.jobs.photoz.features import PeakedCurves, redshift_features
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.photoz.predicting import model_rows, prior_rows, redshift_rows
from sncat.jobs.training.flags import Flags
from sncat.jobs.training.sources import Sources
from sncat.learning.photoz.redshift_model import COLUMNS, RedshiftModel
from sncat.runs.stored import StoredRun
from sncat.schema.photoz import PHOTOZ, PHOTOZ_PRIORS
from sncat.storage.parquet import Rows, conformed
from sncat.storage.table import Table


@dataclass(frozen=True, kw_only=True)
class Redshifting:
    """Unless it `knows_unfinished` curves, the model's answer for one is marked `outside_training`."""

    model: RedshiftModel
    options: Photoz
    names: list[str]
    trained: StoredRun
    knows_unfinished: bool

    def __call__(self, sources: Sources, positions: Ints, flags: Flags) -> dict[Table, Rows]:
        features = redshift_features(sources, self.options)
        objects, curves = features.objects, PeakedCurves(features) if self.model.pool else None
        # With nothing to predict, one object gives the empty result its shape.
        asked = positions if len(positions) else np.zeros(1, np.int64)
        rows = model_rows(self.model, features.in_order(self.names), curves, asked)[: len(positions)]
        if not self.knows_unfinished:
            rows[flags.is_unfinished[positions], COLUMNS.index("outside_training")] = 1
        priors = conformed(PHOTOZ_PRIORS, prior_rows(objects, positions, rows, out_of_fold=False))
        # A training object keeps its out-of-fold redshift.
        if kept := objects.ids.take(np.delete(np.arange(len(objects)), positions)).to_pylist():
            known = self.trained.read(PHOTOZ_PRIORS, filters=[("object_id", "in", kept)])
            priors = pa.concat_tables([priors, known])
        found = redshift_rows(objects, 0, positions, rows) | flags.columns(positions, features.is_blank)
        return {PHOTOZ: found, PHOTOZ_PRIORS: priors}
