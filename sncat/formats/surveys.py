"""What sncat knows of each survey: its bands, its type codes and the conventions of its tables."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files

from sncat.errors import SncatError
from sncat.formats.values import BLANKS

IA_TYPES = frozenset(
    {"ia", "ia-norm", "ia-normal", "ia-cosmo", "ia-salt2", "ia-salt3", "ia-hv"}
    | {"ia-91t", "ia-91t-like", "ia-99aa", "ia-99aa-like"}
)
TYPE_CODE = re.compile(r"([-+]?\d+)(\.0*)?")
# Text that is no type, or that leaves open whether the object is an Ia.
NO_TYPES = frozenset(
    {*BLANKS, "?", "unk", "unclassified", "untyped", "unclear", "ambiguous", "candidate", "i", "sn", "sn?"}
    | {"tbd", "pending", "supernova", "true", "false", "yes", "no"}
)


@dataclass(frozen=True, kw_only=True)
class Survey:
    """A preset of surveys.toml. `bands` maps each band to sncosmo's name for its curve."""

    name: str | None = None
    snana_names: Sequence[str] = ()
    simulates: str | None = None  # the preset of the real survey
    bands: Mapping[str, str] = field(default_factory=dict)
    band_prefixes: Sequence[str] = ()
    band_aliases: Mapping[str, str] = field(default_factory=dict)
    ignores_case: bool = False
    types: Mapping[str, str] = field(default_factory=dict)
    zero_point: float | None = None  # of a table's `flux` column
    zero_points: Mapping[str, float] = field(default_factory=dict)  # of the columns whose name gives one
    is_ab: bool = False  # whether the fluxes of its SNANA files are known to be on the AB system
    is_dereddened: bool = False  # whether its fluxes come corrected for Milky Way dust
    revisit: float | None = None  # typical days between visits in a band
    depths: Mapping[str, float] = field(default_factory=dict)  # typical 5 sigma AB magnitude of a visit

    def band(self, written: str) -> str:
        """Return the survey's own name for a band, or else the name as it was written."""
        prefixes = "|".join(self.band_prefixes)
        pattern = rf"(?i)^({prefixes})(::|[-_ /])?(?=.)|(?<=.)[-_ ]({prefixes})$"
        short = re.sub(pattern, "", written) if prefixes else written
        short = re.sub(r"^(.)/\1$", r"\1", short.lower() if self.ignores_case else short)
        short = self.band_aliases.get(short, short)
        return short if short in self.bands else written

    def type_name(self, written: str) -> str | None:
        """Return the type that a code or a name stands for. An unknown code gives None."""
        written = " ".join(written.split())
        is_code = TYPE_CODE.fullmatch(written)
        name = self.types.get(str(int(is_code[1])), "") if is_code else self.types.get(written, written)
        name = re.sub(r"(?i)^((SN|supernova|type)[ _-]?)+(?=I|1a)| (SN|supernova)$", "", name)
        return None if name.lower() in NO_TYPES else re.sub(r"(?i)^[I1]a\b", "Ia", name)

    def with_snana_codes(self) -> "Survey":
        """Return the survey as SNANA's files mean it: code 1 is Ia, unless a preset has its own codes."""
        return self if self.name in PRESETS else replace(self, types={"1": "Ia", **self.types})


def is_ia(type_name: str) -> bool:
    """Tell whether a type counts as Ia. 91T-like and 99aa-like do; 91bg-like, Iax and the like do not."""
    return "-".join(re.findall(r"[^\W_]+", type_name.lower())) in IA_TYPES


def _presets() -> dict[str, Survey]:
    listed = tomllib.loads(files("sncat.formats").joinpath("surveys.toml").read_text())
    return {
        name: Survey(name=name, **listed.get(given.get("simulates"), {}) | {"snana_names": ()} | given)
        for name, given in listed.items()
    }


PRESETS = _presets()


class SurveyChoice:
    """The preset of one ingest: the one that the user asked for, or else the one that the files name."""

    def __init__(self, asked: str | None, types: Mapping[str, str], usual: str | None = None) -> None:
        for code, name in types.items():
            if TYPE_CODE.fullmatch(name):
                raise SncatError(f"--type-code {code}={name}: the type must be a name, as in 120=Ia.")
        self._usual = usual  # for files that name none
        self._asked = asked
        self._types = types

    def named(self, written: str | None) -> Survey:
        """Return the preset for a file that gives this name to its survey."""
        name = (written or self._usual or "").partition("(")[0].strip().upper()
        known = (preset for key, preset in PRESETS.items() if name in (key.upper(), *preset.snana_names))
        survey = next(known, Survey(name=name or None))
        if self._asked and self._asked != survey.simulates:
            survey = PRESETS[self._asked]
        return replace(survey, types={**survey.types, **self._types})


def check_same(first: Survey, second: Survey, source: str) -> None:
    """Refuse a data set in which one band name would stand for two filters."""
    if first.name != second.name:
        raise SncatError(
            f"{source} is from the survey {second.name or 'unknown'}, and other files from "
            f"{first.name or 'an unknown one'}. Ingest each survey under its own name, or give --survey "
            "if they share their filters."
        )
