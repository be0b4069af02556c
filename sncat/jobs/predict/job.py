"""`sncat predict`: a stored model on another data set, a chunk of objects at a time."""

from sncat.errors import SncatError
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.predict.comparing import Comparison
from sncat.jobs.predict.options import Predict
from sncat.jobs.predict.transfer import check_inputs, matching_sources
from sncat.jobs.training.chunk_sources import can_refit, fresh_fits, stored_fits
from sncat.jobs.training.models import MANIFEST, check_stored, load_manifest, trained_sources
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output


def main_table(options: Predict, inputs: Inputs) -> str:
    return Photoz.table if inputs.find(options.using).job == Photoz.command else options.table


class Job:
    algorithm = 6

    def __init__(self, options: Predict, inputs: Inputs) -> None:
        self.options = options
        self.dataset = dataset = inputs.dataset(options.dataset)
        self.trained = trained = inputs.run("using", options.using, same_dataset=False)
        if not trained.has_file(MANIFEST):
            raise SncatError(
                f"--using takes a run that trained a model, and '{options.using}' is a `{trained.job}`."
            )
        if options.name == trained.name:
            raise SncatError(f"--name {options.name} would hide the model that it uses. Choose another name.")
        self.manifest = load_manifest(trained)
        check_stored(trained, self.manifest, options.trial)
        like = trained_sources(trained, self.manifest)
        check_inputs(trained, like, dataset)
        # This reads only a sample, and spares the fits of a data set that would be refused.
        self.comparison = Comparison(trained, like, dataset, options)
        if not self.comparison.changes_curves:
            sources = matching_sources(like, dataset, options, inputs)
            self.fits = stored_fits(sources, like)
            self.bad_points = max(fit.summary.get("bad_points", 0) for fit in sources.fits.values())
        else:
            self.fits, self.bad_points = fresh_fits(like, dataset, inputs), 0
        # Earlier answers are kept after an append only while the curves are treated in the same way.
        inputs.fingerprint("treatment", str([self.comparison.is_younger, self.comparison.changes_curves]))
        self.training_fits = None
        if self.comparison.is_younger and all(map(can_refit, like.fits.values())):
            self.training_fits = fresh_fits(like, self.comparison.learnt_from, inputs)

    def run(self, output: Output) -> None:
        from sncat.jobs.predict.applying import apply_model

        apply_model(self, output)
