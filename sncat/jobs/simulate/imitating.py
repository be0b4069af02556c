"""What the jobs that simulate a user's survey share: its contaminants, and fits like the data's."""

from typing import Any

from sncat.runs.stored import StoredRun

V19 = (
    *("1998bw", "2004fe", "2004gv", "2005bf", "2006t", "2006aa", "2006aj", "2007y", "2008fq"),
    *("2009n", "2009bb", "2009ip", "2009kr", "2010al", "2011ei", "2012ap", "2013fs", "2013ge"),
)
CONTAMINANTS = (*(f"v19-{name}" for name in V19), "analytic", "peculiar")
OFFLINE_CONTAMINANTS = ("analytic", "lookalike", "peculiar")
WRONG_HOSTS = 0.01
# These options mend the data's calibration and Milky Way dust. A simulation's are right by default.
CORRECTIONS = ("zp_offset", "wave_shift", "bandpass", "dust", "r_v", "mwebv_scale")


def contaminants(salt_model: str) -> tuple[str, ...]:
    """Return the templates of the other types. With the Ia model that needs no download, nor do they."""
    return OFFLINE_CONTAMINANTS if salt_model == "hsiao-salt" else CONTAMINANTS


def same_fit(fit: StoredRun, simulation: str, name: str) -> Any:
    """Return the options that fit a simulation as the data were fitted."""
    kept = {option.name: value for option, value in fit.options.items() if option.name not in CORRECTIONS}
    return type(fit.options)(**kept | {"name": name, "dataset": simulation})
