import shutil
from importlib import resources

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import sncat
from sncat.storage import metadata, migration
from tests.support.gated import OBJECTS, Sum, assert_whole
from tests.support.surveys import made_up, write_snana

LATER = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{current}"

def upgrade():
    op.create_table("notes", sa.Column("text", sa.Text))
    op.execute("update runs set name = 'renamed' where name = 'sums'")
    {ending}
"""
UNDO_0003 = (
    *(f"alter table results drop column {name}" for name in ("base", "spans", "chain_rows")),
    *("drop index ix_runs_result", "drop index ix_run_inputs_input"),
    "create index ix_parts_kind on parts (kind)",
    "update alembic_version set version_num = '0002'",
)


@pytest.fixture
def upgrade_sncat(tmp_path, monkeypatch):
    """Return a function that gives this sncat one more revision."""

    def upgrade(ending="pass"):
        folder = tmp_path / "migrations"
        shutil.copytree(str(resources.files("sncat.migrations")), folder, dirs_exist_ok=True)
        (folder / "versions" / "later.py").write_text(LATER.format(current=current, ending=ending))
        monkeypatch.setattr(migration, "SCRIPTS", str(folder))
        monkeypatch.setattr(metadata, "REVISION", "9999")

    current = metadata.REVISION
    return upgrade


def execute(catalog, *statements):
    with catalog._folder.registry.engine.database.begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def test_a_new_registry_is_what_the_revisions_make(tmp_path):
    with migration.sqlite(tmp_path / "old").begin() as old, migration.sqlite(tmp_path / "new").begin() as new:
        migration.upgrade(old)
        migration.create(new)
        assert compare_metadata(MigrationContext.configure(old), metadata.metadata) == []
        assert migration.revision(old) == migration.revision(new) == metadata.REVISION
        for table in metadata.metadata.sorted_tables:
            columns = sa.select(*(column for column in table.c if column is not metadata.catalog.c.id))
            assert old.execute(columns).all() == new.execute(columns).all()


def test_a_catalogue_of_the_first_format_still_opens(local, cli):
    execute(local, *UNDO_0003, "drop table catalog", "update alembic_version set version_num = '0001'")
    assert "Migrating the catalogue from format 0001" in cli("status").stderr
    assert cli("status").stderr == ""
    local.submit(Sum(name="sums"))
    assert_whole(local, "sums")


def test_a_catalogue_of_the_second_format_takes_appends(either, tmp_path):
    either.submit(Sum(name="sums"))
    execute(either, *UNDO_0003)
    catalog = sncat.open(either.path)
    catalog.ingest(write_snana(tmp_path / "more", made_up(2, first_id=OBJECTS)), name="survey", append=True)
    assert len(catalog.sql("from history.objects")) == 2 * OBJECTS + 2
    assert_whole(catalog, "sums")


def test_an_older_catalogue_migrates_after_a_backup_that_restores_it(either, upgrade_sncat, monkeypatch):
    either.submit(Sum(name="sums"))
    log, earlier = either.log(), metadata.REVISION
    upgrade_sncat()
    assert_whole(sncat.open(either.path), "renamed")

    monkeypatch.setattr(metadata, "REVISION", earlier)
    with pytest.raises(sncat.SncatError, match=r"has format 9999.*Upgrade sncat"):
        either.tag("by_a_process_that_was_already_running")
    (restored := either.path.with_name("restored")).mkdir()
    shutil.copy(either.path / f"registry-backup-{earlier}.sqlite", restored / "registry.sqlite")
    assert sncat.open(restored).log().equals(log)


def test_a_migration_that_fails_changes_nothing(either, upgrade_sncat):
    either.submit(Sum(name="sums"))
    upgrade_sncat("op.execute('not sql')")
    with pytest.raises(sncat.SncatError, match="syntax error"):
        sncat.open(either.path).status()
    assert_whole(either, "sums")
    upgrade_sncat()
    assert_whole(sncat.open(either.path), "renamed")


def test_an_older_release_opens_without_being_changed(local, upgrade_sncat, tmp_path):
    local.submit(Sum(name="sums"))
    local.tag("v1")
    local.export_release("v1", tmp_path / "release")
    upgrade_sncat()
    assert_whole(sncat.open(tmp_path / "release"), "renamed")


def test_a_newer_catalogue_is_refused(either):
    execute(either, "update alembic_version set version_num = '9999'")
    for use in (lambda one: one.status(), lambda one: one.submit(Sum(name="sums")), lambda one: one.gc()):
        with pytest.raises(sncat.SncatError, match=r"has format 9999.*Upgrade sncat"):
            use(sncat.open(either.path))
    assert not list(either.path.glob("*backup*"))
