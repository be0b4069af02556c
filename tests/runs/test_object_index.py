import zlib

import pytest

import sncat
from sncat.jobs.ingest import merging
from tests.support.gated import ingest_in_chunks
from tests.support.surveys import made_up

TWINS = ("plumless", "buckeroo")


def test_a_light_curve_is_found_without_reading_other_chunks(catalog, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "OBJECTS_PER_BATCH", 3)
    assert len({zlib.crc32(name.encode()) for name in TWINS}) == 1
    supernovae = made_up(60, epochs=1)
    supernovae[5], supernovae[57] = (
        supernovae[5]._replace(snid=TWINS[0]),
        supernovae[57]._replace(snid=TWINS[1]),
    )
    ingest_in_chunks(catalog, tmp_path, supernovae)
    later = supernovae[40]._replace(mjd=[57000.0], band=["g"], flux=[7.0])
    run = ingest_in_chunks(catalog, tmp_path / "later", [later], append=True)
    supernovae[40] = later._replace(flux=[*supernovae[40].flux, 7.0])
    first = next(part for part in run._stored.all_parts if part.kind == "objects")
    (catalog.path / "store" / first.path).unlink()
    for one in supernovae[first.rows :]:
        assert list(catalog.lightcurve("survey", one.snid).flux) == list(one.flux)
    with pytest.raises(sncat.SncatError, match="has no object '60'"):
        catalog.lightcurve("survey", 60)
