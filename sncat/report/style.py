"""How figures look."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator

from sncat.cosmology.models import LABELS

# The palette of Okabe and Ito, without its yellow, which is too pale for lines.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, RED, GREEN = COLOURS[:3]
GREY = "#767676"
MARKERS = "osD^vPX"
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (2, 3)))

RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # no figure has labels on top, and searching for them is slow
    "figure.titlesize": 9,
    "figure.labelsize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
}

SYMBOLS = {name: f"${LABELS[name]}$" for name in ("omega_m", "omega_de", "w", "wa", "h0")}
REDSHIFT = "Redshift $z$"
TRUE_REDSHIFT = "True redshift $z$"


def plain(text: object) -> str:
    """Return any text as a label. matplotlib reads $...$ as a formula, and hides a leading underscore."""
    label = str(text) if len(str(text)) <= 60 else f"{str(text)[:57]}..."
    return " " * label.startswith("_") + label.replace("$", r"\$")


def lines() -> "cycle[dict[str, Any]]":
    """Yield styles that differ in their dashes too, for print."""
    return cycle({"color": colour, "linestyle": dash} for colour, dash in zip(COLOURS, DASHES, strict=True))


def points() -> "cycle[dict[str, Any]]":
    """Yield styles that differ in their markers too."""
    return cycle({"color": colour, "marker": mark} for colour, mark in zip(COLOURS, MARKERS, strict=True))


def lumped(types: pd.Series, weights: pd.Series | int, most: int) -> pd.Series:
    """Return the types as up to `most` categories, commonest first, with the rarest together as "other"."""
    totals = pd.Series(weights, types.index).groupby(types).sum().sort_values(ascending=False, kind="stable")
    names = list(totals.index)
    if len(names) > most:
        names = [*[name for name in names if name != "other"][: most - 1], "other"]
    return types.where(types.isin(names), "other").astype(pd.CategoricalDtype(names))


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 0.1, 0.2, 0.5 and so on."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def guide(axes: Axes, slope: float = 0, level: float = 0) -> None:
    """Draw the line that a perfect result would follow."""
    style: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "zorder": 1}
    if slope:
        axes.axline((0, level), slope=slope, **style)
    else:
        axes.axhline(level, **style)
