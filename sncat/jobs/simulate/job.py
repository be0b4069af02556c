"""`simulate`: a data set made from templates."""

from sncat.jobs.fit.salt.stored_model import fingerprint_model
from sncat.jobs.simulate.options import Simulate
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output
from sncat.schema.datasets import OBJECTS


class Job:
    algorithm = 6

    def __init__(self, options: Simulate, inputs: Inputs) -> None:
        self.options, self.like = options, None
        if options.like:
            self.like = inputs.run("like", options.like, OBJECTS, same_dataset=False)
        fingerprint_model(inputs, str(options.model))

    def run(self, output: Output) -> None:
        from sncat.jobs.simulate.setup import prepare
        from sncat.jobs.simulate.writing import write_survey
        from sncat.runs.stored_chunks import write_index

        write_survey(self.options, *prepare(self.options, self.like), output)
        write_index(output)
