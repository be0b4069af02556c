"""The evidence of templates for each class, which are learnt from the training objects' own light curves.

They are the templates of `photoz`, but know no redshift: they vary with a curve's peak flux instead.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from sncat.arrays import Bools, Floats, Ints
from sncat.curves import Curves
from sncat.learning.descriptors import Named
from sncat.learning.examples import Examples
from sncat.learning.photoz.template_likelihood import match
from sncat.learning.photoz.template_surfaces import (
    FLUX_POWER,
    NODES,
    Redshifts,
    log_counts,
    placed,
    tables_at,
)
from sncat.learning.photoz.template_training import OCCAM_PENALTY, Group, Sample, grow, refit_without
from sncat.learning.photoz.templates import peak_flux, prepared
from sncat.parallel import ordered_map

FEWEST_OBJECTS, OBJECTS_PER_TEMPLATE, MOST_TEMPLATES = 15, 300, 3  # of one class
IA_REDSHIFT, IA_FLUX = 0.1, 2500.0  # a Ia's peak flux at this redshift
HIGHEST_REDSHIFT = 1.2


class Mixture(NamedTuple):
    """One class's templates. Each field starts with the template, and `log_priors` are by node."""

    surfaces: np.ndarray
    scatters: Floats
    log_priors: Floats


class ClassTemplates:
    """A mixture of templates for each of `classes`. `span` is the range of their `_redshift_if_ia`."""

    def __init__(self, classes: Sequence[str], span: Floats, mixtures: Sequence[Mixture]) -> None:
        self.classes, self.span, self.mixtures = list(classes), span, list(mixtures)

    def evidence(self, curves: Curves) -> Named:
        """Return each class's odds against the others, and how badly it fits. Days count from the peak."""
        curves = prepared(curves)
        at, counts = _placed(curves, self.span), np.diff(curves.offsets)
        z = np.linspace(self.span[0] ** 0.5, self.span[1] ** 0.5, NODES) ** 2
        nodes = placed(z, self.span, 1.0)._replace(flux=np.ones(NODES))
        found = np.array([_log_evidence(Mixture(*mixture), curves, at, nodes) for mixture in self.mixtures])
        named = {}
        for place, name in enumerate(self.classes):
            others = logsumexp(np.delete(found, place, axis=0), axis=0)
            named[f"template_odds_{name}"] = np.arcsinh((found[place] - others) / 2)
            misfit = (OCCAM_PENALTY - found[place]).clip(min=1) / (2 * OCCAM_PENALTY + counts / 2)
            named[f"template_misfit_{name}"] = np.log(misfit)
        return {name: np.where(counts > 0, values, np.nan) for name, values in named.items()}


def learn_templates(examples: Examples, folds: Ints, seed: int) -> list[ClassTemplates]:
    """Return templates that were last fitted without each fold, and then those of all folds.

    They learn from the first row of each group. There are none unless two classes are large enough.
    """
    assert examples.curves
    members, bands = _members(examples, seed), examples.curves.bands
    if len(members) < 2:
        return []
    curves = {name: prepared(examples.curves[rows].read()) for name, rows in members.items()}
    z = np.concatenate([_redshift_if_ia(own) for own in curves.values()])
    span = np.percentile(z, [0.5, 99.5]) * [0.99, 1.01]

    def mixtures(name: str) -> list[Mixture]:
        rows = members[name]
        sample = Sample(curves[name], bands, _placed(curves[name], span), np.ones(len(rows)))
        groups = grow(sample, max(round(len(rows) / OBJECTS_PER_TEMPLATE), 1))
        left_out: list[Bools] = [folds[rows] == fold for fold in range(folds.max() + 1)]
        versions = [*map(partial(refit_without, sample, groups), left_out), groups]
        return [_mixture(sample, version) for version in versions]

    return [
        ClassTemplates(list(members), span, own) for own in zip(*ordered_map(mixtures, members), strict=True)
    ]


def _members(examples: Examples, seed: int) -> dict[str, Ints]:
    """Return the rows that each class's templates learn from, those of the greatest weight first."""
    rows = np.unique(examples.group, return_index=True)[1]
    rows = rows[np.lexsort([np.random.default_rng(seed).random(len(rows)), -examples.weight[rows]])]
    members = {
        str(name): np.sort(rows[examples.classes[rows] == name][: MOST_TEMPLATES * OBJECTS_PER_TEMPLATE])
        for name in np.unique(examples.classes)
    }
    return {name: own for name, own in members.items() if len(own) >= FEWEST_OBJECTS}


def _redshift_if_ia(curves: Curves) -> Floats:
    """Return about the redshift at which a Ia is as bright. It orders the curves, and dilates their times."""
    return (IA_REDSHIFT * ((peak_flux(curves) + 1) / IA_FLUX) ** (-1 / FLUX_POWER)).clip(max=HIGHEST_REDSHIFT)


def _placed(curves: Curves, span: Floats) -> Redshifts:
    return placed(_redshift_if_ia(curves).clip(*span), span, 1.0)._replace(flux=peak_flux(curves) + 1)


def _mixture(sample: Sample, groups: Sequence[Group]) -> Mixture:
    counts = np.array([log_counts(sample.at.take(group.objects), group.membership) for group in groups])
    surfaces, scatters = zip(*(group.template for group in groups), strict=True)
    return Mixture(np.array(surfaces, np.float32), np.array(scatters), counts - logsumexp(counts))


def _log_evidence(mixture: Mixture, curves: Curves, at: Redshifts, nodes: Redshifts) -> Floats:
    """Each curve takes the nearest node's table, which is then the same whatever curves are beside it."""
    objects, peak, terms = np.arange(len(at.z)), np.zeros(len(at.z)), []
    for surfaces, scatter, log_prior in zip(*mixture, strict=True):
        tables = tables_at(surfaces, nodes)[at.node] * at.flux[:, None].astype(np.float32)
        terms.append(match(curves, objects, tables, scatter, at.z, peak).log_likelihood + log_prior[at.node])
    return logsumexp(terms, axis=0)
