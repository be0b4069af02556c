"""Core-collapse supernovae and peculiar Ia by name, as models that the SALT kernels can evaluate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sncat.errors import SncatError, suggestion
from sncat.fitting.dust import Dust
from sncat.fitting.salt.surfaces import SaltModel, template_model
from sncat.simulation.offline import OFFLINE

MOST_TEMPLATES = 100
LAST_PHASE = 120  # rest-frame days after the peak; later, a template only fades


class Kind(NamedTuple):
    """A type's share of core-collapse explosions, and its peak absolute V magnitude (AB) before host dust.

    The share of a thermonuclear type is its rate over that of the normal Ia.
    """

    share: float
    magnitude: float
    sigma: float
    is_thermonuclear: bool = False


KINDS = {
    "IIP": Kind(0.50, -16.8, 1.0),
    "IIL": Kind(0.08, -18.0, 0.9),
    "IIn": Kind(0.05, -18.5, 1.4),
    "IIb": Kind(0.09, -17.0, 0.9),
    "Ib": Kind(0.13, -17.5, 1.1),
    "Ic": Kind(0.15, -17.7, 1.1),
    "Ia-91bg": Kind(0.15, -17.8, 0.5, is_thermonuclear=True),
    "Iax": Kind(0.20, -17.0, 0.9, is_thermonuclear=True),
    "SLSN-I": Kind(0.0002, -21.3, 0.7),
    "TDE": Kind(0.001, -19.0, 1.0),
}
# sncosmo's other words for these types.
_SAME_KIND = {"II": "IIP", "II-pec": "IIP", "IIL/P": "IIL", "Ib/c": "Ib", "Ic-BL": "Ic"}


class Template(NamedTuple):
    """With x0 = 1, `model` peaks at AB magnitude 0 in V. Phase 0 is its B peak, and c the host's E(B-V)."""

    name: str
    type: str  # a key of KINDS
    model: SaltModel


def load_templates(names: Sequence[str]) -> list[Template]:
    """Return templates by their own names or by a family's, which is the part before the hyphen."""
    from sncosmo.models import _SOURCES  # no public function tells a source's type

    known: dict[str, tuple[str, str | None]] = {}
    for source in _SOURCES.get_loaders_metadata():
        written = source.get("type", "").removeprefix("SN ")
        if (kind := _SAME_KIND.get(written, written)) in KINDS and "TimeSeries" in source["subclass"]:
            known.setdefault(source["name"], (kind, source["version"]))
    known |= {name: (spectra.type, None) for name, spectra in OFFLINE.items()}
    chosen = sorted({member for name in names for member in _members(name, list(known))})
    if len(chosen) > MOST_TEMPLATES:
        raise SncatError(f"--cc-templates names {len(chosen)} templates, and the limit is {MOST_TEMPLATES}.")
    templates = []
    for name in chosen:
        kind, version = known[name]
        source = OFFLINE[name].source() if version is None else _downloaded(name, version)
        templates.append(Template(name, kind, _normalised(source)))
    return templates


def _members(name: str, known: list[str]) -> list[str]:
    # Each of the v19 family has a twin without its host's dust, which suits a simulation that adds dust.
    ending = "-corr" if name == "v19" else ""
    members = (
        [name] if name in known else [n for n in known if n.startswith(f"{name}-") and n.endswith(ending)]
    )
    if not members:
        families = sorted({member.partition("-")[0] for member in known})
        raise SncatError(
            f"--cc-templates: '{name}' is not one of sncosmo's core-collapse templates, nor a family "
            f"({', '.join(families)}).{suggestion(name, known + families)}"
        )
    return members


def _downloaded(name: str, version: str) -> Any:
    import sncosmo

    try:
        return sncosmo.get_source(name, version, copy=True)
    except (OSError, RuntimeError) as error:
        raise SncatError(
            f"sncosmo could not download the template {name} ({error}). Set SNCOSMO_DATA_DIR to a copy of "
            "its data, or use --cc-templates analytic."
        ) from None


def _normalised(source: Any) -> SaltModel:
    phase, wave = np.arange(source.minphase(), source.maxphase() + 0.5), source._wave
    peak = phase[np.argmax(source.bandflux("bessellb", phase))]
    phase = phase[phase <= peak + LAST_PHASE]
    in_v = source.bandflux("bessellv", phase, zp=0, zpsys="ab").max()
    return template_model(phase - peak, wave, source.flux(phase, wave) / in_v, Dust())
