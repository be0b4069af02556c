"""`view`: a user's query, kept as a run so that it has versions, tags and dependants."""

from contextlib import closing

from sncat.errors import SncatError
from sncat.jobs.view.options import View
from sncat.runs.inputs import Inputs
from sncat.runs.output import Output


def _file_checksums(query: str) -> dict[str, str]:
    """Return those of the files that the query itself names. Each view that it reads answers for its own."""
    from sncat.storage.database import Database, readable_errors
    from sncat.storage.provenance import file_checksums, files_at
    from sncat.storage.statements import named_in

    with readable_errors(), closing(Database.connect()) as connection:
        return file_checksums(files_at(connection, named_in(connection, query).paths))


class Job:
    algorithm = 2

    def __init__(self, options: View, inputs: Inputs) -> None:
        inputs.folder.check_exists()
        inputs.fingerprint("name", options.name)  # whether the query is valid depends on it
        self.name = options.name
        inputs.fingerprints |= _file_checksums(options.query)

    def run(self, output: Output) -> None:
        folder = output.folder
        snapshot = folder.snapshot()
        database = folder.database(snapshot, snapshot.showing([output.pending]))
        if database.names.count(self.name) > 1:
            raise SncatError(f"'{self.name}' is one of sncat's own tables or views. Choose another name.")
        try:
            columns = database.query(f'select * from "{self.name}"').columns
        except SncatError as error:
            if f"is named '{self.name}'" in str(error):
                raise SncatError(f"the view '{self.name}' would read itself. Choose another name.") from None
            raise
        output.report(columns=", ".join(columns))
