"""Figures of classifiers, on the labelled objects that they did not train on."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sncat.report.drawing import NO_LABELS, Drawing
from sncat.report.style import BLUE, COLOURS, REDSHIFT, guide, lines, lumped, plain, points
from sncat.schema.learning import CLASS_PROBABILITIES

SCORES = {"auc": "AUC", "average_precision": "AP"}
HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----")


def roc(drawing: Drawing) -> None:
    axes = _curves(drawing, "false_positive_rate", "auc", end=0.0)
    guide(axes, slope=1)
    axes.set(xlabel="False-positive rate", ylabel="True-positive rate (completeness)", xlim=(-0.01, 1))
    axes.legend(loc="lower right")


def purity(drawing: Drawing) -> None:
    axes = _curves(drawing, "purity", "average_precision", end=np.nan)
    axes.set(xlabel="Purity", ylabel="Completeness", xlim=(None, 1.005))
    axes.legend(loc="lower left")


def _curves(drawing: Drawing, x: str, score: str, end: float) -> Axes:
    """Draw completeness against `x`, which is `end` for an empty sample."""
    sql = """
        select threshold, {x}, completeness, completeness_sd
        from history.roc_curves
        where {run} and {x} is not null and completeness is not null
        order by threshold"""
    axes, summary = drawing.axes(), _summary(drawing)
    for run, style in zip(drawing.runs, lines(), strict=False):
        if run.record.id in summary.index:
            rows = drawing.rows(sql, run, x=x)
            label = f"{plain(drawing.name(run))}, {SCORES[score]} {summary[score][run.record.id]:.3f}"
            axes.plot([*rows[x], end], [*rows["completeness"], end], label=label, **style)
            low, high = (rows["completeness"] + sign * rows["completeness_sd"] for sign in (-1, 1))
            axes.fill_between(rows[x], low, high, color=style["color"], alpha=0.2, linewidth=0)
    axes.set_ylim(0, 1.02)
    return axes


def _summary(drawing: Drawing) -> pd.DataFrame:
    """Return the scores of the runs that have any, by their records' ids."""
    sql = """
        select run, version, auc, auc_sd, average_precision, average_precision_sd
        from history.classifier_summary
        where {run} and auc is not null"""
    rows = drawing.rows(sql, *drawing.runs, unless="it needs scored objects of both Ia and other known types")
    ids = {(run.name, run.version): run.record.id for run in drawing.runs}
    return rows.set_axis([ids[key] for key in zip(rows["run"], rows["version"], strict=True)])


def scores(drawing: Drawing) -> None:
    rows = _summary(drawing).sort_index().sort_values("auc", kind="stable")
    names = {run.record.id: plain(drawing.name(run)) for run in drawing.runs}
    labels = {"auc": "Area under the ROC curve", "average_precision": "Average precision"}
    panels, at = drawing.panels(2, 2, (3.3, 0.5 + 0.18 * len(rows))), np.arange(len(rows))
    for axes, (score, label) in zip(panels, labels.items(), strict=True):
        axes.errorbar(rows[score], at, xerr=rows[f"{score}_sd"], fmt="o", color=BLUE)
        axes.set(xlabel=label, ylim=(-0.7, len(rows) - 0.3))
        axes.set_yticks(at, [names[one] if axes is panels[0] else "" for one in rows.index])
        axes.update_datalim([(rows[score].max() - 0.01, 0)])
        axes.locator_params("x", nbins=5)
        axes.grid(axis="y", color="0.92")


def calibration(drawing: Drawing) -> None:
    sql = """
        select p_ia, ia_fraction, n_predictions / trials as n
        from history.calibration_curves
        inner join history.classifier_summary using (run, version)
        where {run}
        order by p_ia"""
    axes = drawing.axes()
    for run, style in zip(drawing.runs, points(), strict=False):
        if len(rows := drawing.rows(sql, run)):
            # Wilson's 68% interval. Trials score the same objects again, so n counts one trial's.
            share, n = rows["ia_fraction"], rows["n"]
            centre, half = (n * share + 0.5) / (n + 1), np.sqrt(n * share * (1 - share) + 0.25) / (n + 1)
            axes.vlines(rows["p_ia"], centre - half, centre + half, style["color"], linewidth=0.8)
            axes.plot(rows["p_ia"], share, linestyle="", label=plain(drawing.name(run)), **style)
    if not axes.lines:
        raise drawing.error(drawing.run, NO_LABELS)
    guide(axes, slope=1)
    axes.set(xlabel=r"Predicted probability $p_\mathrm{Ia}$", ylabel="Share that are Ia")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.legend(loc="upper left")


def contamination(drawing: Drawing) -> None:
    sql = """
        select coalesce(type, 'not Ia') as type, (z_min + z_max) / 2 as z, 100 * share_of_sample as percent
        from history.contamination
        where {run} and not is_ia and z_min is not null and n_selected > 0
        order by type, z"""
    rows = drawing.rows(sql, drawing.run, unless="it selected no known contaminant with a redshift")
    rows["type"] = lumped(rows["type"], rows["percent"], len(HATCHES))
    shares = rows.pivot_table("percent", "z", "type", aggfunc="sum", fill_value=0, observed=True)
    axes, below = drawing.axes(5.6), np.zeros(len(shares))
    for name, colour, hatch in zip(shares, COLOURS, HATCHES, strict=False):
        style: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0}
        axes.bar(shares.index, shares[name], 0.09, bottom=below, label=plain(name), **style)
        below = below + shares[name].to_numpy()
    axes.set(xlabel=REDSHIFT, ylabel=r"Share of the sample with $p_\mathrm{Ia} > 0.5$ (%)")
    axes.set(title=plain(drawing.run.name), xlim=(0, None), ylim=(0, 1.05 * below.max()))
    drawing.figure.legend(loc="outside right upper")


def confusion(drawing: Drawing) -> None:
    sql = "select true_type, type, n_predictions from history.class_confusion where {run}"
    if not drawing.run.has(CLASS_PROBABILITIES):
        sql = """
            select if(is_ia, 'Ia', 'not Ia') as true_type, if(p_ia > 0.5, 'Ia', 'not Ia') as type,
                count(*) as n_predictions
            from history.labelled_predictions
            where {run}
            group by all"""
    rows = drawing.rows(sql, drawing.run, unless=NO_LABELS)
    counts = rows.pivot_table("n_predictions", "true_type", "type", aggfunc="sum", fill_value=0)
    totals = counts.sum(axis=1).sort_values(ascending=False, kind="stable")
    order = [*totals.index, *counts.columns.difference(totals.index)]
    shares = counts.reindex(index=totals.index, columns=order, fill_value=0).div(totals, axis=0)
    axes = drawing.axes(max(2 + 0.38 * len(order), 3.6), max(1.4 + 0.32 * len(totals), 2.8))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        if share:
            label, colour = f"{share:.0%}" if share >= 0.005 else "<1%", "white" if share > 0.6 else "black"
            axes.text(column, row, label, color=colour, ha="center", va="center", fontsize="small")
    axes.set_xticks(range(len(order)), map(plain, order), rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(totals)), [f"{plain(name)} ({count:,})" for name, count in totals.items()])
    axes.set(xlabel="Likeliest class", ylabel="True class (predictions)", title=plain(drawing.run.name))
    axes.tick_params(which="both", length=0)


def importance(drawing: Drawing) -> None:
    sql = """
        select feature, 100 * avg(importance) as percent, 100 * stddev_samp(importance) as sd
        from history.importances
        where {run}
        group by feature
        order by percent desc, feature
        limit 15"""
    rows = drawing.rows(sql, drawing.run, unless="it stores no importances")
    axes = drawing.axes(height=1 + 0.17 * len(rows))
    axes.barh(range(len(rows)), rows["percent"], xerr=rows["sd"], color=BLUE, ecolor="black")
    axes.set_yticks(range(len(rows)), map(plain, rows["feature"]))
    axes.set(xlabel="Share of the importance (%)", title=plain(drawing.run.name))
    axes.set_ylim(len(rows) - 0.3, -0.7)
    axes.tick_params(axis="y", length=0)
