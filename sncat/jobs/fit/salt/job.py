"""The job behind `fit salt`."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from sncat.jobs.fit.bandpasses import as_json, dataset_bandpasses, fingerprint_bandpasses
from sncat.jobs.fit.bands import chosen_bands, report_bad_points
from sncat.jobs.fit.salt.options import FitSalt
from sncat.jobs.fit.salt.redshifts import redshift_source
from sncat.jobs.fit.salt.stored_model import fingerprint_model
from sncat.runs.chunks import map_chunks
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output
from sncat.schema.salt import SALT_FITS

if TYPE_CHECKING:
    from sncat.jobs.fit.salt.fit_chunk import FitChunk


class Job:
    algorithm = 10

    def __init__(self, options: FitSalt, inputs: Inputs) -> None:
        self.options = options
        self.dataset = inputs.dataset(options.dataset)
        self.redshifts = redshift_source(options, inputs)
        self.model = fingerprint_model(inputs, options.model)
        bands = chosen_bands(self.dataset, options.band)
        self.bandpasses = dataset_bandpasses(
            self.dataset,
            bands,
            files=options.bandpass,
            offsets=options.zp_offset,
            wave_shifts=options.wave_shift,
            model=options.model,
            needs_all=bool(options.band),
        )
        self.bands_without_curve = " ".join(band for band in bands if band not in self.bandpasses)
        fingerprint_bandpasses(inputs, self.bandpasses)

    def run(self, output: Output) -> None:
        map_chunks(self.dataset, self.chunk_function(), output)
        output.save("bandpasses.json", as_json(self.bandpasses))
        statuses: Counter[str] = Counter()
        for part in output.parts:
            if part.kind == SALT_FITS.name:
                statuses.update(output.read_part(part, ["status"])["status"].to_pylist())
        objects, fitted = statuses.total(), statuses.pop("ok", 0)
        output.report(model=self.model, objects=objects, fitted=fitted, not_fitted=objects - fitted)
        if self.bands_without_curve:
            output.report(bands_without_curve=self.bands_without_curve)
        if statuses:
            output.report(commonest_reason=statuses.most_common(1)[0][0])
        report_bad_points(output)

    def chunk_function(self) -> "FitChunk":
        # These load the compiler, which a stored result does not need.
        from sncat.fitting.dust import Dust
        from sncat.fitting.reference import multinest, sncosmo
        from sncat.fitting.salt.fit import fit_salt
        from sncat.fitting.salt.problem import Problem, Settings
        from sncat.fitting.salt.sources import load_model, model_folder
        from sncat.jobs.fit.salt.fit_chunk import FitChunk
        from sncat.jobs.ingest.dust import DustInFluxes

        options = self.options
        if engine := {"multinest": multinest, "sncosmo": sncosmo}.get(options.engine):
            engine.require()
        settings = Settings(
            bounds={str(name): pair for name, pair in options.bounds.items()},
            priors={str(name): pair for name, pair in options.prior.items()},
            model_covariance=options.model_covariance,
            quick_scan=options.quick_scan,
            dust=Dust(options.dust, options.r_v, options.mwebv_scale),
            phase_range=options.phase_range,
            wave_range=options.wave_range,
            window=options.window,
        )
        problem = Problem(load_model(self.model), list(self.bandpasses.values()), settings)
        return FitChunk(
            options=options,
            problem=problem,
            bands=list(self.bandpasses),
            redshifts=self.redshifts,
            dust=DustInFluxes(self.dataset),
            fit=sncosmo.Fitter(problem, model_folder(self.model))
            if engine is sncosmo
            else partial(fit_salt, problem),
        )
