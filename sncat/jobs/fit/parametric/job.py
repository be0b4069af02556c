"""The job behind every parametric model's command."""

from functools import partial

from sncat.fitting.parametric import load
from sncat.jobs.fit.bands import chosen_bands, report_bands
from sncat.jobs.fit.parametric.options import ParametricOptions
from sncat.runs.chunks import ChunkFunction, map_chunks
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output
from sncat.schema.shapes import PARAMETRIC_FITS


class Job:
    """Fits a model to each band."""

    algorithm = 5

    def __init__(self, options: ParametricOptions, inputs: Inputs) -> None:
        self.options = options
        self.table, self.model = PARAMETRIC_FITS[options.model], load(options.model)
        inputs.fingerprint("model", str(self.model.version))
        self.dataset = inputs.dataset(options.dataset)
        self.bands = chosen_bands(self.dataset, options.band)

    def run(self, output: Output) -> None:
        map_chunks(self.dataset, self.chunk_function(), output)
        report_bands(output, self.table)

    def chunk_function(self) -> ChunkFunction:
        from sncat.fitting.reference import multinest
        from sncat.jobs.fit.parametric.fit_chunk import fit_chunk

        if self.options.engine == "multinest":
            multinest.require()
        return partial(fit_chunk, self.model, self.table, self.options, self.bands)
