import os
import re
import subprocess
import sys

import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from sncat.errors import SncatError
from tests.support.files import ROWS, snana

CLEAN = [(56000.5, "g", 10.0, 1.0), (56001.5, "r", 20.0, 2.0)]
CURVE = "mjd, band, flux, flux_err"


@pytest.mark.parametrize(
    "text",
    [
        snana(),
        snana(names="MJD BAND FLUXCAL FLUXCALERR"),
        snana(rows=ROWS[::-1]),
        snana(rows=[f"{row}  # OBS: a note" for row in ROWS], keys="# NOBS: 7\nRA: 1 # NOBS: 9"),
        snana(rows=["56000.5 DES-g 10 1", "56001.5 DES-r/r 20 2"]),
        snana(rows=[f"{row} 31.2 30" for row in ROWS], names="MJD FLT FLUXCAL FLUXCALERR ZPFLUX ZEROPT"),
        "\ufeff" + snana().replace("\n", "\r\n").replace(" ", "\t"),
        snana().replace("\n", "\r"),
        snana().removesuffix("\nEND:\n"),
        snana().replace("NOBS: 2\n", "NVAR: 4 NOBS: 2\n"),
    ],
)
def test_spellings_of_one_file_read_alike(ingest, text):
    assert ingest(text)("lightcurves", CURVE) == CLEAN


def test_files_may_differ_in_their_columns(ingest):
    swapped = snana("2", rows=["1 i 5 56003"], names="FLUXCALERR BAND FLUXCAL MJD")
    read = ingest({"a.dat": snana(), "b.dat": swapped})
    assert read("lightcurves", CURVE) == [*CLEAN, (56003, "i", 5, 1)]


def test_zp_fluxcal_rescales_only_its_own_file(ingest):
    read = ingest({"a.dat": snana(keys="ZP_FLUXCAL: 31.4"), "b.dat": snana("2")})
    scale = 10 ** (-0.4 * 3.9)
    assert read("lightcurves", "flux") == pytest.approx([10 * scale, 20 * scale, 10, 20])


def test_unknown_bands_ingest_with_their_case_and_no_curve(ingest):
    read = ingest(snana(rows=["1 r 1 1", "2 R 1 1", "3 CFA3K-B/q 1 1"]))
    assert read("bandpasses", "band, sncosmo_name") == [("CFA3K-B/q", None), ("R", None), ("r", "desr")]


def test_a_flux_may_be_minus_nine_but_its_error_may_not(ingest):
    read = ingest(snana(rows=["1 g -9 2", "2 g -9 -9", "3 g nan 1", "nan g 1 1", "5 g 1 0"]))
    assert read("lightcurves", "flux") == [-9]
    assert sorted(read("rejected", "reason")) == [
        *["the flux error is missing or not positive"] * 2,
        "the flux is missing",
        "the time is missing",
    ]


@pytest.mark.parametrize("missing", ["-9", "-99.0", "-999"])
def test_header_sentinels_are_null(ingest, missing):
    keys = "\n".join(
        f"{key}: {missing}" for key in ("MWEBV", "VPEC", "HOSTGAL_LOGMASS", "REDSHIFT_HELIO", "RA", "DEC")
    )
    assert ingest(snana(keys=keys))("objects", "mwebv, vpec, host_logmass, z_spec, ra, dec") == [(None,) * 6]


@pytest.mark.parametrize(("written", "mass"), [("0.0", None), ("-1.0", None), ("99", None), ("2.0", 2.0)])
def test_a_placeholder_for_the_host_mass_is_null(ingest, tmp_path, written, mass):
    assert ingest(snana(keys=f"HOSTGAL_LOGMASS: {written} +- 0.0"))("objects", "host_logmass") == [mass]
    (table := tmp_path / "hosts.csv").write_text(f"id,host_logmass\n1,{written}\n")
    read = ingest(snana("1", "HOSTGAL_LOGMASS: 10.5"), objects=[table])
    assert read("objects", "host_logmass") == [mass or 10.5]


def test_a_declination_of_minus_nine_is_a_position(ingest):
    assert ingest(snana(keys="RA: 10 deg\nDECL: -9.0 deg"))("objects", "ra, dec") == [(10, -9)]


def test_an_object_with_no_observations_is_kept(ingest):
    read = ingest({"a.dat": snana(rows=[]), "b.dat": snana("2")})
    assert read("objects", "object_id, n_obs, first_mjd") == [("1", 0, None), ("2", 2, 56000.5)]


def test_photflag_is_applied_only_when_asked(ingest):
    text = snana(
        rows=["1 g 1 1 4096", "2 g 1 1 4104", "3 g 1 1 0x10"], names="MJD FLT FLUXCAL FLUXCALERR PHOTFLAG"
    )
    assert ingest(text)("lightcurves", "mjd") == [1, 2, 3]
    assert ingest(text, photflag_mask=24)("rejected", "mjd") == [2, 3]


def test_ids_are_text_and_a_repeat_is_reported(ingest):
    read = ingest({f"{n}.dat": snana(snid) for n, snid in enumerate(["000006", "6", "2003it", "6"])})
    assert read("objects", "object_id") == ["000006", "6", "2003it"]
    [(source, name, reason, count)] = read("rejected", "source, object_id, reason, n_obs")
    assert (source[-5:], name, count) == ("3.dat", "6", 2)
    assert "same ID" in reason


@pytest.mark.parametrize(
    ("survey", "keys", "options", "expected"),
    [
        ("DES", "SNTYPE: 1", {}, ("Ia", True)),
        ("DES", "TYPE: 29 # OVERRIDE", {}, ("II", False)),
        ("DES", "SNTYPE: 120", {}, (None, None)),
        ("SDSS", "SNTYPE: 120", {}, ("Ia", True)),
        ("DES", "SNTYPE: 23", {"survey": "snpcc"}, ("IIL", False)),
        ("DES", "SNTYPE: 101\nFAKE: 0", {}, ("Ia?", True)),
        ("DES", "SNTYPE: 101\nFAKE: 2", {}, (None, None)),
        ("MINE", "SNTYPE: 1", {}, ("Ia", True)),
        ("MINE", "SNTYPE: 7", {"type_code": {"7": "Ia"}}, ("Ia", True)),
    ],
)
def test_type_codes_belong_to_the_survey(ingest, survey, keys, options, expected):
    assert ingest(snana(keys=keys, survey=survey), **options)("objects", "spec_type, spec_is_ia") == [
        expected
    ]


@pytest.mark.parametrize(
    ("keys", "z_spec"),
    [
        ("REDSHIFT_HELIO: 0.4 +- 0.001\nHOSTGAL_PHOTOZ: 0.4 +- 0.03", 0.4),
        ("REDSHIFT_HELIO: 0.4 +- 0.05", None),
        ("REDSHIFT_HELIO: 0.40001 +- 0.008\nHOST_GALAXY_PHOTO-Z: 0.4 +- 0.008", None),
        ("REDSHIFT_HELIO: 0.4 +- 0.05\nHOSTGAL_SPECZ: 0.42 +- -9", 0.42),
        ("REDSHIFT_SPEC: 0.3 +- 0.02", 0.3),
    ],
)
def test_z_spec_is_only_ever_spectroscopic(ingest, keys, z_spec):
    assert ingest(snana(keys=keys))("objects", "z_spec") == [z_spec]


def test_frames_of_redshift_follow_the_cmb_dipole(ingest):
    apex = SkyCoord(l=264.021, b=48.253, unit="deg", frame="galactic").icrs
    place = f"RA: {apex.ra.deg}\nDEC: {apex.dec.deg}\n"
    z_cmb = 1.05 * (1 + 369.82 / 299792.458) - 1
    files = {
        "a.dat": snana("1", place + "REDSHIFT_HELIO: 0.05 +- 0.0001"),
        "b.dat": snana("2", place + f"REDSHIFT_FINAL: {z_cmb} +- 0.0001"),
    }
    np.testing.assert_allclose(ingest(files)("objects", "z_spec, z_cmb"), [(0.05, z_cmb)] * 2, atol=2e-6)


TRUTH = """SIM_MODEL: SALT2.K09 6
SIM_COMMENT: SN Type = Ia , MODEL = SALT2.K09
SIM_REDSHIFT: 0.31
SIM_DLMU: 41.0 mag
SIM_PEAKMJD: 56010
SIM_SALT2x1: 1.5
SIM_SALT2c: 0.1
SIM_SALT2alpha: 0.11
SIM_SALT2beta: 3.2
SEARCH_PEAKMJD: 56011
"""


def test_truth_reaches_only_its_own_tables(ingest):
    public = "REDSHIFT_FINAL: 0.3 +- 0.04\nHOST_GALAXY_PHOTO-Z: 0.3 +- 0.04"
    read = ingest(snana(keys=TRUTH + public))
    assert read("truth", "type, is_ia, z, mu, t0, x1, c, template") == [
        ("Ia", True, 0.31, 41, 56010, 1.5, 0.1, "SALT2.K09")
    ]
    assert read("datasets", "alpha, beta") == [(0.11, 3.2)]
    seen = [read(table, "* exclude (version)") for table in ("objects", "lightcurves")]
    read = ingest(snana(keys=public))
    assert [read(table, "* exclude (version)") for table in ("objects", "lightcurves")] == seen
    assert read("truth", "type") == []


CORRUPT = [
    (snana("2", rows=["1 g 1 1", "2 g 12,5 1"]), "b.dat, line 7: FLUXCAL is '12,5', which is not a number."),
    (snana("2", rows=["1 g 1"]), "b.dat, line 6: the row has 3 values, and VARLIST names 4."),
    (snana("2", keys="MWEBV: low"), "b.dat, line 3: MWEBV is 'low', which is not a number."),
    (snana("2").replace(f"OBS: {ROWS[1]}\n", ""), "b.dat, line 4: NOBS is 2, but the file has 1 OBS rows."),
    (snana("2", names="MJD FLT MAG MAGERR"), "b.dat, line 5: VARLIST lacks FLUXCAL, FLUXCALERR."),
    (snana("2") + snana("3"), "b.dat, line 13: VARLIST comes twice"),
    (snana(""), "b.dat: an object has no SNID."),
]


@pytest.mark.parametrize(("text", "message"), CORRUPT)
def test_a_corrupt_file_fails_the_ingest_unless_it_may_be_skipped(ingest, catalog, text, message):
    files = {"a.dat": snana("1"), "b.dat": text, "c.dat": snana("4")}
    with pytest.raises(SncatError, match=re.escape(message)):
        ingest(files)
    read = ingest(files, skip_corrupt=True)
    assert read("objects", "object_id, version") == [("1", 1), ("4", 1)]
    [(source, reason)] = read("rejected", "source, reason")
    assert source.endswith("b.dat") and reason.startswith("corrupt file")


def test_two_surveys_do_not_share_a_band_name_unasked(ingest):
    files = {"a.dat": snana("1"), "b.dat": snana("2", survey="SDSS")}
    with pytest.raises(SncatError, match="survey sdss"):
        ingest(files)
    assert ingest(files, survey="des")("objects", "object_id") == ["1", "2"]


def test_type_1_is_ia_without_a_preset(ingest):
    assert ingest(snana(keys="SNTYPE: 1", survey="KAIT"))("objects", "spec_type") == ["Ia"]


def test_des_type_codes(ingest):
    names = {4: "Ia-pec", 23: "IIb", 81: "TDE", 82: "M-star", 122: "IIn?", 129: "II?", 139: "Ibc?"}
    names |= {141: "SLSN-I?", 180: "AGN?"}
    read = ingest({f"{code:03}.dat": snana(str(code), f"SNTYPE: {code}") for code in names})
    assert read("objects", "spec_type, spec_is_ia") == [(name, False) for name in names.values()]


def test_a_simulations_fitres_gives_no_labels_from_its_truth(ingest, tmp_path):
    lines = [
        "# SNANA_VERSION: v10_70",
        "VARNAMES: CID TYPE VPEC SIM_TYPE_INDEX",
        "SN: 1 101 9 1",
        "SN: 2 1 0 1",
    ]
    (fitres := tmp_path / "FITOPT000.FITRES").write_text("\n".join(lines))
    read = ingest({"a.dat": snana("1"), "b.dat": snana("2")}, objects=fitres)
    assert read("objects", "spec_type, vpec") == [(None, -9), ("Ia", 0)]


def test_text_is_read_where_numba_has_no_cache_folder(tmp_path):
    environment = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "",
    }
    (tmp_path / "a.dat").write_text(snana())
    script = "import sncat; print(sncat.Catalog('c').ingest('a.dat', name='d').summary['observations'])"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    assert done.stdout == b"2\n", done.stderr
