"""What the options state of every object: its type, and its Milky Way E(B-V)."""

import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sncat.arrays import Floats
from sncat.errors import SncatError
from sncat.formats.surveys import Survey, is_ia
from sncat.jobs.ingest.conventions import Conventions
from sncat.jobs.ingest.options import Ingest


class Reddening:
    """Gives objects the map's E(B-V), if there is a map, and scales it. The map wins over any table."""

    def __init__(self, conventions: Conventions, earlier: Conventions) -> None:
        self._folder, self._scale = conventions.dust_map, conventions.dust_scale
        self._earlier_scale = earlier.dust_scale
        self._has_effect = False

    @cached_property
    def _map(self) -> Callable[[Floats, Floats], Floats]:
        try:
            with warnings.catch_warnings(action="ignore"):  # of its settings file, which is not needed
                from dustmaps.sfd import SFDQuery
        except ImportError:
            raise SncatError("--dust-map needs dustmaps: pip install 'sncat[dust]'.") from None
        from astropy.coordinates import SkyCoord

        for path in map_files(Path(str(self._folder))):
            if not path.is_file():
                raise SncatError(f"--dust-map: there is no {path}. `dustmaps.sfd.fetch()` downloads it.")
        try:
            query = SFDQuery(map_dir=self._folder)
        except (OSError, TypeError, ValueError) as error:
            raise SncatError(f"--dust-map: {self._folder} does not hold the SFD maps ({error}).") from None
        return lambda ra, dec: query(SkyCoord(ra, dec, unit="deg"))

    def applied(self, objects: pa.Table) -> pa.Table:
        if not (self._folder or self._scale != 1):
            return objects
        ra, dec, mwebv = (_numbers(objects, name).copy() for name in ("ra", "dec", "mwebv"))
        if self._folder and (is_placed := np.isfinite(ra + dec)).any():
            mwebv[is_placed] = self._map(ra[is_placed], dec[is_placed])
        if np.isfinite(ra + dec if self._folder else mwebv).any():
            self._has_effect = True
        return _with(objects, mwebv=mwebv * self._scale)

    def reaches_all(self, options: Ingest) -> bool:
        """Whether an append must look at the stored objects for which nothing has arrived."""
        is_untried = options.mwebv_scale not in (None, 1) and not self._has_effect
        return bool(options.dust_map) or self._scale != self._earlier_scale or is_untried

    def check_used(self, options: Ingest) -> None:
        if options.dust_map and not self._has_effect:
            raise SncatError("--dust-map has no effect: no object has a position.")
        if options.mwebv_scale not in (None, 1) and not self._has_effect:
            raise SncatError("--mwebv-scale has no effect: no object has an E(B-V). See --dust-map.")

    def undone(self, stored: pa.Table) -> pa.Table:
        """Return stored objects as their files gave them, so that an append scales nothing twice."""
        if self._earlier_scale == 1:
            return stored
        return _with(stored, mwebv=_numbers(stored, "mwebv") / self._earlier_scale)


def map_files(folder: Path) -> list[Path]:
    """Return the two halves of the map of Schlegel, Finkbeiner & Davis (1998)."""
    return [folder / f"SFD_dust_4096_{pole}.fits" for pole in ("ngp", "sgp")]


def with_type(objects: pa.Table, written: str | None) -> pa.Table:
    """Return the objects with `--spec-type` where they have none."""
    if written is None:
        return objects
    if not (name := Survey().type_name(written)):
        raise SncatError(f"--spec-type: '{written}' is not the name of a type, such as Ia or II.")
    stated = {"spec_type": name, "spec_is_ia": is_ia(name)}
    for column, value in stated.items():
        is_known = column in objects.column_names
        filled = pc.fill_null(objects[column], value) if is_known else pa.repeat(value, len(objects))
        objects = _with(objects, **{column: filled})
    return objects


def _numbers(objects: pa.Table, name: str) -> Floats:
    return np.array(objects[name], float) if name in objects.column_names else np.full(len(objects), np.nan)


def _with(objects: pa.Table, **columns: object) -> pa.Table:
    return pa.table(dict(zip(objects.column_names, objects.columns, strict=True)) | columns)
