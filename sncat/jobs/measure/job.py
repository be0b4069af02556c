"""`measure`: from data sets to bias-corrected distances."""

from sncat.jobs.measure.options import Measure
from sncat.jobs.measure.steps import Steps
from sncat.jobs.measure.variants import measure_variants, read_variants
from sncat.jobs.tune.surveys import Fits
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output


class Job:
    algorithm = 6

    def __init__(self, options: Measure, inputs: Inputs) -> None:
        variants = read_variants(options)  # before any work, so that a mistake in the file costs nothing
        self.options, self.steps = options, Steps(options, inputs)
        self.data = {
            name: Fits.of(run, options, inputs, self.steps.predictions.get(name))
            for name, run in self.steps.fits.items()
        }
        self.variants = measure_variants(variants, self.steps)
        inputs.fingerprint("scales", repr([(variant.name, variant.scale) for variant in variants]))

    def run(self, output: Output) -> None:
        from sncat.jobs.measure.distances import write_distances, write_systematic

        write_distances(self.options, self.data, self.steps.tuning, output)
        nominal = output.query(NOMINAL, [self.options.name]) if self.variants else None
        for variant, run in self.variants:
            write_systematic(output, nominal, variant.name, variant.scale, run)
        output.report(rounds_of_simulation=self.steps.rounds or None, systematics=len(self.variants) or None)


NOMINAL = """
    select dataset as object_dataset, object_id, z_bin, residual, mu_err, weight
    from selected
    where run = ?
    order by dataset, object_id
"""
