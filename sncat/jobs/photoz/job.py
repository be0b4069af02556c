"""`sncat photoz`: learn redshifts on each split, and predict the other objects."""

from dataclasses import replace

from sncat.errors import SncatError
from sncat.jobs.fit.wavelets.options import FitWavelets
from sncat.jobs.photoz.options import Photoz
from sncat.jobs.simulate.training_set import simulated_sources
from sncat.jobs.training.sources import (
    check_host_errors,
    find_sources,
    name_stem,
    points_suffix,
    usable_redshift,
    uses_outside_redshift,
)
from sncat.learning.splits import parse_training_set
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output


class Job:
    algorithm = 7

    def __init__(self, options: Photoz, inputs: Inputs) -> None:
        self.options, self.training = options, parse_training_set(options.train)
        for name in options.features:
            if uses_outside_redshift(inputs.find(name)):
                raise SncatError(
                    f"'{name}' was fitted with an outside redshift, so it cannot teach a redshift model. "
                    "Use a fit with --redshift free; --host-z adds the host afterwards."
                )
        if options.method != "default" and not options.features:
            dataset = str(options.dataset)
            papers = FitWavelets(
                name=f"{name_stem(dataset)}_wavelets_papers{points_suffix(options)}",
                dataset=dataset,
                grid="papers",
                reject_bad_points=options.reject_bad_points,
            )
            fit = inputs.require("features_0", papers)
            options = replace(options, features=fit.name, salt_model=None, reject_bad_points=True)
        self.sources = find_sources(options, inputs, None)
        self.simulated = simulated_sources(options, inputs, self.sources) if self.training.simulated else None
        if options.host_z:
            self.sources = replace(self.sources, redshift=usable_redshift(self.sources.dataset, "host"))
            check_host_errors(self.sources.dataset)

    def run(self, output: Output) -> None:
        from sncat.jobs.photoz.training import train_and_predict

        train_and_predict(self.options, self.sources, self.simulated, self.training, output)
