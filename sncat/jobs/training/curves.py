"""The light curves that the default classifier reads beside its features."""

from sncat.jobs.photoz.features import PeakedCurves
from sncat.jobs.training.features import Features
from sncat.learning.examples import RowCurves
from sncat.schema.shapes import SMOOTHED_CURVES


def curves_of(features: Features) -> RowCurves | None:
    """Return each object's curve, if the features are the default ones.

    Days count from the smoothed curve's peak: SALT's t0 can be months from that of a slow supernova.
    """
    if not features.sources.is_default:
        return None
    smoothed = features.sources.fits["wavelets"]
    rows = smoothed.read(SMOOTHED_CURVES, ["object_id", "peak_mjd"], [("status", "=", "ok")])
    curves = PeakedCurves(features, features.objects.columns(rows)["peak_mjd"])
    return RowCurves.of(curves.read, len(features.objects), len(curves.bands))
