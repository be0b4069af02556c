"""The job behind `ingest`."""

import hashlib
from pathlib import Path

from sncat.errors import SncatError
from sncat.jobs.ingest.options import Ingest
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output
from sncat.runs.stored import StoredRun
from sncat.schema.datasets import OBJECTS
from sncat.storage.records import EARLIER


class Job:
    algorithm = 5

    def __init__(self, options: Ingest, inputs: Inputs) -> None:
        from sncat.formats.inventory import with_partner
        from sncat.formats.tables.frames import Frame

        self.options, self.catalog = options, Path(inputs.folder.path)
        self.frames = [Frame(f"table {at + 1}", frame) for at, frame in enumerate(options.frame or [])]
        self.object_frame = None if options.object_frame is None else Frame("objects", options.object_frame)
        for frame in filter(None, [*self.frames, self.object_frame]):
            inputs.fingerprint(frame.name, frame.digest())
        # A file's name is part of the label, since it is stored and may name an object.
        for at, path in enumerate(options.paths):
            if path.is_dir():
                inputs.fingerprint(f"path {at + 1}: {path.resolve().name}", _digest(path, self.catalog))
                continue
            for file in with_partner(path):
                inputs.file(f"path {at + 1}: {file.absolute().name}", file)
        for at, path in enumerate(options.objects or ()):
            inputs.file(f"objects {at + 1}: {path.name}", path)
        if options.dust_map:
            from sncat.jobs.ingest.stated import map_files

            for file in map_files(options.dust_map):
                inputs.file(f"dust map: {file.name}", file)
        if options.kcor:
            inputs.file("kcor", options.kcor)
        for band, curve in options.bandpass.items():
            if (file := Path(curve).expanduser()).is_file():
                inputs.file(f"bandpass {band}", file)
            else:
                inputs.fingerprint(f"bandpass {band}", curve)
        self.earlier = _earlier(options, inputs) if options.append else None

    def run(self, output: Output) -> None:
        from sncat.jobs.ingest.ingestion import ingest
        from sncat.runs.stored_chunks import write_index

        ingest(self.options, self.frames, self.object_frame, self.earlier, self.catalog, output)
        write_index(output, self.earlier)


def _digest(folder: Path, catalog: Path) -> str:
    """Return a hash of the names and contents of the files that an ingest finds in a folder."""
    from sncat.formats.files import files_under

    digest = hashlib.sha256()
    for file in files_under(folder, [catalog]):
        if not file.is_file():
            raise SncatError(f"{file} is a broken link, or is not a file.")
        try:
            with file.open("rb") as stream:
                digest.update(
                    bytes(file.relative_to(folder)) + hashlib.file_digest(stream, "sha256").digest()
                )
        except OSError as error:
            raise SncatError(f"{file} cannot be read: {error.strerror}.") from None
    return digest.hexdigest()


def _earlier(options: Ingest, inputs: Inputs) -> StoredRun:
    newest = inputs.previous() or inputs.find(options.name, OBJECTS)
    # Repeating the last append finds its result again, and makes no version.
    if (newest.record.options, newest.record.result.fingerprints) == (options.written(), inputs.fingerprints):
        newest = newest.input(EARLIER)
    return inputs.add(EARLIER, newest, same_dataset=False)
