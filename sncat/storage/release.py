"""A tag as files that stand alone: its parts, a registry for sncat, and a script for plain DuckDB."""

import hashlib
import json
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sncat.errors import SncatError
from sncat.parallel import ordered_map
from sncat.progress import notice, progress
from sncat.storage import metadata, selects
from sncat.storage.engine import Sqlite
from sncat.storage.files import LocalFiles
from sncat.storage.folder import Folder
from sncat.storage.places import RELEASE, RELEASE_REGISTRY, RELEASE_SCRIPT, open_files
from sncat.storage.records import Part, Run, Snapshot, Tag, published
from sncat.storage.registry import Registry
from sncat.storage.store import Store
from sncat.version import VERSION

PREAMBLE = """\
-- The tables and views of this release, for DuckDB. From this folder: duckdb -init release.sql
-- From anywhere else, first: set variable release = 'FOLDER';
create macro release_files(paths) as [coalesce(getvariable('release'), '.') || '/' || path for path in paths];
create schema history;
create schema upstream;
"""


@dataclass(frozen=True)
class Release:
    """Where a release went, and what it holds. `size` is in bytes."""

    location: str
    runs: list[str]
    files: int
    size: int


def export_release(folder: Folder, name: str, location: str) -> Release:
    """Write the newest version of each name at the tag, and all that those came from or read."""
    tag, target = folder.find_tag(name), Store(open_files(location))
    if f"{target.files.url}/".startswith(f"{folder.store.files.url}/"):
        raise SncatError(f"{target.files.url} is in the catalogue's own store. Choose another place.")
    if target.entries():
        raise SncatError(f"{target.files.url} is not empty. A release needs a new folder or prefix.")
    tagged = folder.pinned(tag)
    snapshot = published(tagged.needed_by(tagged.snapshot().newest.values()))
    listed = folder.registry.parts_by_result()
    parts = {run.result.key: listed[run.result.key] for run in snapshot.runs}
    files = {part: run for run in reversed(snapshot.runs) for part in parts[run.result.key]}
    texts = {
        RELEASE_SCRIPT: _script(tagged, snapshot),
        RELEASE_REGISTRY: _registry(snapshot.runs, parts, tag),
    }
    manifest = {
        "tag": tag.name,
        "created": tag.created.isoformat(" ", "seconds"),
        "sncat": VERSION,
        "format": metadata.REVISION,
        "runs": list(map(str, snapshot.runs)),
        "sha256": {path: hashlib.sha256(content).hexdigest() for path, content in texts.items()},
    }
    texts[RELEASE] = json.dumps(manifest, indent=2).encode()  # last, since it makes the release open

    def copy(part: Part) -> None:
        target.put(part.path, folder.store.load(part))
        if isinstance(target.files, LocalFiles):
            target.local_damage(part, files[part].created)  # dates it, which spares each reader the check

    try:
        list(progress(ordered_map(copy, files), total=len(files), unit="files"))
        for path, content in texts.items():
            target.put(path, content)
    except BaseException:
        with suppress(SncatError):
            target.remove([*texts, *(part.path for part in files)])
        raise
    return Release(
        target.files.url, list(map(str, snapshot.runs)), len(files), sum(one.size for one in files)
    )


def _script(folder: Folder, snapshot: Snapshot) -> bytes:
    """Return the statements that make each table and view, each after those that it reads."""
    database = folder.database(snapshot, snapshot.showing([]))
    for name, error in database.create_all().items():
        notice(f"Warning: {RELEASE_SCRIPT} lacks '{name}', which fails: {error}")
    statements = database.statements(
        partial(selects.select_parts, locate=lambda paths: f"release_files({selects.file_list(paths)})")
    )
    return (PREAMBLE + "".join(f"{statement}\n;\n" for statement in statements)).encode()


def _registry(runs: Sequence[Run], parts: Mapping[str, Sequence[Part]], tag: Tag) -> bytes:
    with tempfile.TemporaryDirectory(prefix="sncat-") as scratch:
        path = Path(scratch, RELEASE_REGISTRY)
        with Registry(Sqlite(path)).writing() as writer:
            added, newest = set[str](), dict[str, str]()
            for run in runs:
                if (key := run.result.key) not in added:
                    writer.add_result(run.result, parts[key], newest.get(run.name))
                    added.add(key)
                newest[run.name] = key
                writer.add_run(run)
            writer.add_tag(tag)
        return path.read_bytes()
