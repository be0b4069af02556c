"""A data set beside the one that a model learnt from. One that is unlike it is refused."""

import numpy as np

from sncat.errors import SncatError
from sncat.fitting.events import keep_rows
from sncat.jobs.predict.options import Predict
from sncat.jobs.predict.samples import sample_of, traits_of
from sncat.jobs.simulate.training_set import SIMULATION
from sncat.jobs.training.chunk_sources import can_refit, cut_chunk, with_curves
from sncat.jobs.training.sample import fitted_bands
from sncat.jobs.training.sources import Sources
from sncat.learning import limits
from sncat.runs.chunks import Chunk, band_names
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun

FEWEST_IMITATED = 50  # objects that show what a survey is like


class Comparison:
    """The whole of the training data set counts, so that a model of its brightest objects may type the rest.

    `is_younger` tells that the data set has more unfinished curves than the model is calibrated for.
    """

    def __init__(self, trained: StoredRun, like: Sources, dataset: StoredRun, options: Predict) -> None:
        self.simulation = trained.input(SIMULATION) if SIMULATION in trained.record.inputs else None
        self.learnt_from, self._redshift = self.simulation or trained.dataset, like.redshift
        self.bands = sorted({band for fit in like.fits.values() for band in fitted_bands(fit)})
        self.sees_flux = not trained.options.shapes_only
        self.is_early = getattr(trained.options, "early", False)
        self._unused = [band for band in band_names(dataset) if band not in self.bands]

        sample, reference = sample_of(dataset), sample_of(self.learnt_from)
        self._days, self._least_snr = options.days, None
        if not options.features and all(map(can_refit, like.fits.values())):
            # A model that has seen only detections would misread the upper limits in alerts.
            least, curves = limits.detection_threshold(reference.curves), self.prepared(sample).curves
            self._least_snr = least if least and (curves.flux < curves.flux_err).any() else None
        self.changes_curves = self._days is not None or self._least_snr is not None
        sample = self.prepared(sample)
        now, references = self.traits(sample), [self.traits(reference)]
        # A simulation stands for the survey that it imitates, so more of that survey is never refused.
        if self.simulation and len((imitated := sample_of(trained.dataset)).objects) >= FEWEST_IMITATED:
            references.append(self.traits(imitated))
        self.is_younger = not self.is_early and limits.is_younger(references[0], now)
        self._differences = min(
            (self._differing(was, now, len(sample.curves.mjd)) for was in references), key=len
        )
        if self._differences and not options.allow_unlike:
            raise SncatError(
                f"'{dataset.name}' is unlike '{self.learnt_from.name}', which '{trained.name}' learnt from: "
                f"{'; '.join(self._differences)}. Check how it was ingested, or train on data like it, as "
                "--train simulation does. --allow-unlike applies the model even so."
            )

    def _differing(self, was: limits.Traits, now: limits.Traits, observations: int) -> list[str]:
        found = limits.differences(was, now, self.bands, sees_flux=self.sees_flux)
        if missing := ", ".join(np.array(self.bands)[limits.missing_bands(was, now, observations)]):
            found.append(
                f"it lacks {missing}, and the model was trained on the bands {', '.join(self.bands)}"
            )
        return found

    def prepared(self, chunk: Chunk) -> Chunk:
        """Return the chunk with only the points that the model is to see."""
        if self._days is not None:
            chunk = cut_chunk(chunk, self._days)
        if self._least_snr is None:
            return chunk
        curves = chunk.curves
        return with_curves(chunk, keep_rows(curves, curves.flux >= self._least_snr * curves.flux_err))

    def traits(self, chunk: Chunk) -> limits.Traits:
        return traits_of(chunk, self.bands, self._redshift)

    def report(self, output: Output) -> None:
        if self._least_snr:
            output.report(points_not_used=f"those below S/N {self._least_snr:.2g}, as in training")
        if self._unused:
            output.report(bands_not_used=" ".join(self._unused))
        if self._differences:
            output.report(unlike_training="; ".join(self._differences))
