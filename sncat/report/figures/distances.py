"""Hubble diagrams and their residuals. Each says whether it is a forecast."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sncat.report.diagram import hubble_diagram, is_likely_ia
from sncat.report.drawing import Drawing
from sncat.report.style import COLOURS, GREY, MARKERS, RED, REDSHIFT, guide, plain, plain_log_ticks

DISTANCE, RESIDUAL = r"Distance modulus $\mu$ (mag)", "Residual (mag)"
AGAINST = {
    "z": REDSHIFT,
    "c": "Colour $c$",
    "x1": "Stretch $x_1$",
    "host_logmass": r"Host mass, $\log_{10}(M_* / M_\odot)$",
}
HOST_MASSES = (5, 14)  # to plot; DES gives an undetected host a log mass of 2
# Black is for the binned means, and red for the outliers.
SURVEY_COLOURS = [*(colour for colour in COLOURS if colour not in (RED, "#000000")), "#882255"]
MEANS: dict[str, Any] = {"fmt": "s", "color": "black", "markersize": 3.2, "linewidth": 1, "zorder": 5}
FEWEST_IN_BIN = 3


def hubble(drawing: Drawing) -> None:
    run, (rows, outliers) = drawing.run, hubble_diagram(drawing)
    is_forecast, surveys = run.summary["kind"].startswith("forecast"), _surveys(rows)
    is_crowded = len(surveys) > 4
    drawing.figure.set_size_inches(7.6 if is_crowded else 5.6, 4.8)
    top, bottom = drawing.figure.subplots(2, sharex=True, height_ratios=(3, 2))
    for axes, name in ((top, "mu"), (bottom, "residual")):
        _supernovae(axes, rows, "z", name, surveys, has_bars=True)
    handles = _survey_handles(rows, surveys)
    model = f"Best fit, {run.options.model}" if run.job == "cosmology" else "Smooth curve"
    handles["True cosmology" if is_forecast else model] = top.plot(
        rows["z"], rows["mu"] - rows["residual"], color="black", linewidth=0.9
    )[0]
    # A forecast weighs its objects equally, as its fit does.
    weight = rows["weight"] / (1 if is_forecast else rows["mu_err"] ** 2)
    means = _means(rows, "z", pd.cut(np.log(rows["z"]), 14, labels=False), weight)
    handles["Binned residuals"] = bottom.errorbar(means["x"], means["mean"], means["error"], **MEANS)
    guide(bottom)
    reach = max(0.1, 1.5 * rows["residual"].abs().quantile(0.98))
    top.set(ylabel=DISTANCE, title=drawing.label(run), xscale="log")
    bottom.set(xlabel=REDSHIFT, ylabel=RESIDUAL, ylim=(-reach, reach))
    top.set_ylim(rows["mu"].min() - 0.8, rows["mu"].max() + 0.8)
    for axes, name in ((top, "mu"), (bottom, "residual")):
        handles |= _outliers(axes, outliers, name)
    plain_log_ticks(bottom.xaxis)
    if is_crowded:
        columns = 1 + len(handles) // 26
        drawing.figure.legend(handles.values(), list(handles), loc="outside right upper", ncols=columns)
    else:
        top.legend(handles.values(), list(handles), loc="upper left")


def residuals(drawing: Drawing) -> None:
    """Each quantity has a panel of the supernovae, and under it their means on a finer scale."""
    rows, _ = hubble_diagram(drawing)
    rows["host_logmass"] = rows["host_logmass"].where(rows["host_logmass"].between(*HOST_MASSES))
    surveys, names = _surveys(rows), [name for name in AGAINST if rows[name].notna().any()]
    handles = _survey_handles(rows, surveys)
    drawing.figure.set_size_inches(0.7 + 2.5 * len(names), 4.4 + 0.17 * (len(handles) // 5))
    grid = drawing.figure.subplots(2, len(names), sharex="col", sharey="row", squeeze=False)
    limit = 0.02
    for name, top, bottom in zip(names, *grid, strict=True):
        known = rows[rows[name].notna()]
        _supernovae(top, known, name, "residual", surveys, has_bars=len(known) <= 300)
        # Bins hold equal numbers, since those in a distribution's tail would otherwise be nearly empty.
        bins = known[name].rank(method="min").sub(1) * np.clip(len(known) // 25, 2, 10) // len(known)
        means = _means(known, name, bins, known["weight"] / known["mu_err"] ** 2)
        for axes in (top, bottom):
            handles["Weighted means"] = axes.errorbar(means["x"], means["mean"], means["error"], **MEANS)
            guide(axes)
        limit = np.max((means["mean"].abs() + means["error"]).to_numpy(), initial=limit)
        missing = len(rows) - len(known)
        bottom.set_xlabel(AGAINST[name] + f"\n(unknown for {missing:,})" * bool(missing))
    if rows["z"].quantile(0.9) > 8 * rows["z"].quantile(0.1):
        grid[1, 0].set_xscale("log")
        grid[1, 0].xaxis.set_major_formatter("{x:g}")
    reach = max(0.1, 1.5 * rows["residual"].abs().quantile(0.98))
    grid[0, 0].set(ylabel=RESIDUAL, ylim=(-reach, reach))
    grid[1, 0].set(ylabel="Mean residual (mag)", ylim=(-1.2 * limit, 1.2 * limit))
    origin = "the best fit" if drawing.run.job == "cosmology" else "a smooth curve in redshift"
    lacking = "; no host has a mass" * ("host_logmass" not in names)
    drawing.figure.suptitle(f"{drawing.label(drawing.run)}. Residuals from {origin}{lacking}")
    drawing.figure.legend(handles.values(), list(handles), loc="outside lower center", ncols=len(names) + 1)


def _surveys(rows: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Return a style for each data set, nearest first. The first 42 all differ."""
    names = rows.groupby("dataset")["z"].median().sort_values(kind="stable").index
    return {
        name: {"color": SURVEY_COLOURS[at % len(SURVEY_COLOURS)], "marker": MARKERS[at % len(MARKERS)]}
        for at, name in enumerate(names)
    }


def _survey_handles(rows: pd.DataFrame, surveys: dict[str, dict[str, Any]]) -> dict[str, Any]:
    counts = rows["dataset"].value_counts()
    return {
        f"{plain(name or 'Supernovae')} ({counts[name]:,})": Line2D([], [], linestyle="", **style)
        for name, style in surveys.items()
    }


def _supernovae(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, surveys: dict[str, dict[str, Any]], *, has_bars: bool
) -> None:
    """Draw the largest survey first, so that it hides no other. Points fade as they count for less."""
    size, opacity = np.clip(9000 / len(rows), 3, 14), np.clip(1500 / len(rows), 0.35, 0.85)
    influence = rows["weight"] * (2 * rows["mu_err"].median() / rows["mu_err"]).clip(0, 1)
    rows = rows.assign(opacity=opacity * influence.clip(0.15, 1))
    for name in rows["dataset"].value_counts().index:
        own, style = rows[rows["dataset"] == name], surveys[name]
        if has_bars:
            ends = own[y] - own["mu_err"], own[y] + own["mu_err"]
            faint = np.clip(150 / len(rows), 0.06, 0.35)
            axes.vlines(own[x], *ends, color=style["color"], alpha=faint, lw=0.6, zorder=0, rasterized=True)
        axes.scatter(own[x], own[y], size, alpha=own["opacity"], linewidths=0, rasterized=True, **style)


def _outliers(axes: Axes, rows: pd.DataFrame, y: str) -> dict[str, Any]:
    """Cross out the outliers. One beyond the frame is drawn on its edge."""
    handles: dict[str, Any] = {}
    if rows.empty:
        return handles
    style: Any
    for own, label, style in (
        (rows[is_likely_ia(rows)], "Outliers, cut", {"color": RED, "ms": 5, "zorder": 4}),
        (rows[~is_likely_ia(rows)], "Contaminants, cut", {"color": GREY, "ms": 3, "mew": 0.6, "zorder": 0.5}),
    ):
        if len(own):
            height = own[y].clip(*axes.get_ylim())
            (line,) = axes.plot(own["z"], height, "x", clip_on=False, in_layout=False, **style)
            handles[f"{label} ({len(own):,})"] = line
    return handles


def _means(rows: pd.DataFrame, x: str, bins: pd.Series, weight: pd.Series) -> pd.DataFrame:
    """Return each bin's weighted mean residual, with an error from its own scatter."""
    share = weight / weight.groupby(bins).transform("sum")
    centre, mean = ((share * rows[name]).groupby(bins).sum() for name in (x, "residual"))
    count = bins.value_counts().sort_index()
    variance = ((share * (rows["residual"] - bins.map(mean))) ** 2).groupby(bins).sum() * count / (count - 1)
    return pd.DataFrame({"x": centre, "mean": mean, "error": np.sqrt(variance)})[count >= FEWEST_IN_BIN]
