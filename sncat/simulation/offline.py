"""Made-up spectra of core-collapse supernovae, peculiar Ia and rarer transients that need no download."""

from typing import Any, NamedTuple

import numpy as np

WAVES = np.arange(1000.0, 25_001.0, 100.0)
V_WAVE = 5500.0
HC_OVER_K = 1.4388e8  # Angstrom kelvin


class Blackbody(NamedTuple):
    """A cooling blackbody that rises, then declines, and perhaps drops from a plateau. Times are days."""

    type: str
    rise: float
    decline: float
    plateau: float
    first_kelvin: float
    last_kelvin: float

    def source(self) -> Any:
        import sncosmo

        age = np.arange(0.0, 150.0)
        in_v = -np.expm1(-((age / self.rise) ** 2)) * (0.1 + np.exp(-age / self.decline))
        in_v *= 0.15 + 1 / (1 + np.exp((age - self.plateau) / 5))
        kelvin = (self.last_kelvin + (self.first_kelvin - self.last_kelvin) * np.exp(-age / 20))[:, None]
        colour = np.expm1(HC_OVER_K / (V_WAVE * kelvin)) / np.expm1(HC_OVER_K / (WAVES * kelvin))
        return sncosmo.TimeSeriesSource(age, WAVES, in_v[:, None] * colour * (V_WAVE / WAVES) ** 5)


class Lookalike(NamedTuple):
    """What can pass for a normal Ia: the Hsiao template, stretched, times wavelength^`redness`."""

    type: str
    stretch: float
    redness: float

    def source(self) -> Any:
        import sncosmo

        ia, phase = sncosmo.get_source("hsiao-subsampled", version="3.0"), np.arange(-20.0, 86.0)
        flux = ia.flux(phase, WAVES).clip(min=0) * (WAVES / V_WAVE) ** self.redness
        return sncosmo.TimeSeriesSource(self.stretch * phase, WAVES, flux)


OFFLINE: dict[str, Blackbody | Lookalike] = {
    "analytic-iip": Blackbody("IIP", 5, 250, 95, 14_000, 5000),
    "analytic-iil": Blackbody("IIL", 8, 45, 80, 15_000, 5500),
    "analytic-ib": Blackbody("Ib", 17, 20, 200, 9000, 4200),
    "analytic-ic": Blackbody("Ic", 13, 15, 200, 10_000, 4200),
    "lookalike-ib": Lookalike("Ib", 1.1, 0.3),
    "lookalike-ic": Lookalike("Ic", 0.9, 0.1),
    "peculiar-91bg": Lookalike("Ia-91bg", 0.7, 2.0),
    "peculiar-iax": Lookalike("Iax", 0.85, 0.7),
    "rare-slsn-fast": Blackbody("SLSN-I", 25, 35, 200, 17_000, 7500),
    "rare-slsn-slow": Blackbody("SLSN-I", 40, 90, 300, 17_000, 9500),
    "rare-iin": Blackbody("IIn", 20, 70, 300, 13_000, 7000),
    "rare-tde": Blackbody("TDE", 25, 50, 300, 25_000, 22_000),
}
