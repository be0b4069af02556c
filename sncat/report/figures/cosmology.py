"""Figures of cosmological parameters. Each says whether it is a forecast."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sncat.report.drawing import Drawing
from sncat.report.style import BLUE, GREY, RED, SYMBOLS, lines, plain
from sncat.runs.stored import StoredRun

MOST_SYSTEMATICS = 24  # the others share a row


def _fits(drawing: Drawing) -> dict[StoredRun, pd.DataFrame]:
    """Return each run's cosmological parameters, by name."""
    sql = """
        select
            run,
            version,
            parameter,
            avg(value) as value,
            avg(error) as error,
            arg_min(value, trial) as first_value,
            count(*) as trials,
            min(p16) as p16,
            min(p84) as p84,
            avg(reference_value) as reference_value,
            avg(reference_error) as reference_error
        from history.cosmology_fits
        where {run} and parameter in ('omega_m', 'omega_de', 'w', 'wa', 'h0')
        group by run, version, parameter"""
    rows = drawing.rows(sql, *drawing.runs).set_index("parameter")
    return {run: rows[(rows["run"] == run.name) & (rows["version"] == run.version)] for run in drawing.runs}


def contours(drawing: Drawing) -> None:
    sql = "select x_parameter, y_parameter, x, y, credibility from history.cosmology_contours where {run}"
    fits = _fits(drawing)
    free = {run: [name for name in SYMBOLS if name in rows.index] for run, rows in fits.items()}
    # A fit of one parameter has no contours, and shows its posterior instead.
    views = {run: list(combinations(names, min(len(names), 2))) for run, names in free.items()}
    wanted = list(dict.fromkeys(view for own in views.values() for view in own))
    panels = dict(zip(wanted, drawing.panels(len(wanted), 3, (3.3, 3)), strict=True))
    handles = []
    for (run, fit), style in zip(fits.items(), lines(), strict=False):
        handles.append(Line2D([], [], label=drawing.label(run, errors=True), **style))
        if len(free[run]) == 1:
            samples = drawing.rows(
                "select {name} from history.cosmology_samples where {run}", run, name=free[run][0]
            )
            _marginal(panels[views[run][0]], fit.iloc[0], samples[free[run][0]], style)
            continue
        rows = drawing.rows(sql, run)
        for names in views[run]:
            part = rows[(rows["x_parameter"] == names[0]) & (rows["y_parameter"] == names[1])]
            grid, axes = part.pivot(index="y", columns="x", values="credibility"), panels[names]
            surface, colours = (grid.columns, grid.index, grid), [style["color"]]
            for level in (0.683, 0.954):
                axes.contourf(*surface, levels=[0, level], colors=colours, alpha=0.2)
            axes.contour(*surface, levels=[0.683, 0.954], colors=colours, linestyles=[style["linestyle"]])
            axes.plot(*fit["first_value"][list(names)], "+", color=style["color"], markersize=7)
    for view, axes in panels.items():
        axes.set(xlabel=SYMBOLS[view[0]], ylabel=SYMBOLS[view[1]] if view[1:] else "Posterior density")
    columns, (width, height) = min(len(wanted), 2), drawing.figure.get_size_inches()
    legend = drawing.figure.legend(handles=handles, loc="outside upper center", ncols=columns)
    drawing.figure.set_size_inches(
        max(width, legend.get_window_extent().width / drawing.figure.dpi + 0.2), height
    )


def _marginal(axes: Axes, fit: pd.Series, samples: pd.Series, style: dict) -> None:
    """Several trials show the Gaussian of their mean, and so does a run from before samples were stored."""
    if fit["trials"] > 1 or samples.empty:
        sigmas = np.linspace(-4, 4, 161)
        x, y = fit["value"] + fit["error"] * sigmas, np.exp(-(sigmas**2) / 2)
        intervals = fit["value"] + fit["error"] * np.array([[-1, 1], [-2, 2]])
    else:
        counts, edges = np.histogram(samples, 120)
        window = np.hanning(21)
        x, y = (edges[1:] + edges[:-1]) / 2, np.convolve(counts, window, "same")
        y /= np.convolve(np.ones(len(x)), window, "same")
        intervals = np.quantile(samples, [[0.1587, 0.8413], [0.0228, 0.9772]])
    y /= y.max()
    axes.plot(x, y, **style)
    for low, high in intervals:
        axes.fill_between(x, y, where=(low <= x) & (x <= high), color=style["color"], alpha=0.2, lw=0)
    axes.set_ylim(0, 1.05)


def constraints(drawing: Drawing) -> None:
    fits = _fits(drawing)
    names = [name for name in SYMBOLS if any(name in rows.index for rows in fits.values())]
    panels = drawing.panels(len(names), 4, (1.6 + 3.8 / len(names), 0.7 + 0.22 * len(fits)))
    handles: dict[str, Any] = {}
    for axes, name in zip(panels, names, strict=True):
        for at, fit in ((at, rows.loc[name]) for at, rows in enumerate(fits.values()) if name in rows.index):
            sides = [[fit["error"]], [fit["error"]]]
            if fit["trials"] == 1:
                sides = [[max(fit["value"] - fit["p16"], 0)], [max(fit["p84"] - fit["value"], 0)]]
            handles["Fit"] = axes.errorbar(fit["value"], at, xerr=sides, fmt="o", color=BLUE)
            if np.isfinite(error := fit["reference_error"]):
                start = fit["reference_value"] - error
                band = axes.barh(at, 2 * error, 0.8, start, color=RED, alpha=0.3)
                handles["Perfect classifier"] = band
        labels = [drawing.label(run, errors=True) if axes is panels[0] else "" for run in fits]
        axes.set_yticks(range(len(fits)), labels)
        axes.set(xlabel=SYMBOLS[name], ylim=(len(fits) - 0.3, -0.7))
        axes.use_sticky_edges = False
        axes.grid(axis="y", color=GREY, alpha=0.15)
    drawing.legend(handles, 2)


def budget(drawing: Drawing) -> None:
    sql = "select parameter, source, shift, variance_share from history.error_budget where {run}"
    rows = drawing.rows(sql, drawing.run, unless="it has no systematics")
    names = [name for name in SYMBOLS if name in rows["parameter"].to_numpy()]
    if not names:
        raise drawing.error(drawing.run, "its cosmological parameters are all fixed")
    rows = rows[rows["parameter"].isin(names)]
    # The row of all other errors has no shift, and comes first.
    systematics = rows.dropna().groupby("source")["variance_share"].sum().sort_values(ascending=False).index
    rest = rows[rows["shift"].isna()].set_index("parameter")
    if len(systematics) > MOST_SYSTEMATICS:
        small, label = (
            systematics[MOST_SYSTEMATICS - 1 :],
            f"{len(systematics) - MOST_SYSTEMATICS + 1} others",
        )
        others = rows[rows["source"].isin(small)].groupby("parameter", as_index=False)["variance_share"].sum()
        rows = pd.concat([rows, others.assign(source=label, shift=0.0)])
        systematics = systematics[: MOST_SYSTEMATICS - 1].append(pd.Index([label]))
    places = np.arange(len(systematics) + 1)
    panels = drawing.panels(2 * len(names), 2, (3.2, 0.8 + 0.19 * len(places)))
    for name, left, right in zip(names, panels[::2], panels[1::2], strict=True):
        own = rows[rows["parameter"] == name].dropna().set_index("source").loc[systematics]
        left.barh(places[1:], own["shift"], color=RED)
        left.axvline(0, color=GREY, linewidth=0.6)
        shares = 100 * np.append(rest["variance_share"][name], own["variance_share"])
        right.bar_label(right.barh(places, shares, color=[GREY] + [BLUE] * len(own)), fmt="%.1f", padding=2)
        left.set_yticks(places, [plain(source) for source in (rest["source"][name], *systematics)])
        left.set(xlabel=f"Shift in {SYMBOLS[name]}", ylim=(len(places) - 0.4, -0.6))
        left.locator_params(axis="x", nbins=4)
        right.set(
            xlabel=f"Share of the variance of {SYMBOLS[name]} (%)",
            xlim=(0, 115),
            ylim=left.get_ylim(),
            yticks=[],
        )
    drawing.figure.suptitle(drawing.label(drawing.run))
