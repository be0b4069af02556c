"""Files in S3. The AWS SDK finds the credentials, so sncat never holds them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
from pyarrow import fs

from sncat.errors import SncatError
from sncat.storage.files import Entry
from sncat.storage.records import Part

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset


class Bucket:
    def __init__(self, root: str, endpoint: str | None, region: str | None) -> None:
        self.root, self.endpoint, self.region = root, endpoint, region
        self.url = f"s3://{root}"
        self.system = fs.S3FileSystem(
            endpoint_override=endpoint,
            region=region,
            anonymous=os.environ.get("AWS_NO_SIGN_REQUEST", "").lower() in ("1", "yes", "true"),
            connect_timeout=10,
            request_timeout=60,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=_attempts()),
            allow_delayed_open=True,  # one request for a small file, in place of a multipart upload's three
        )

    @classmethod
    def at(cls, url: str) -> Self:
        root = url.removeprefix("s3://").rstrip("/")
        if not re.fullmatch(r"[\w.-]+(/(?!\.\.?(/|$))[^/?#@]+)*", root):
            raise SncatError(
                "an S3 location is s3://BUCKET/PREFIX, with no keys or options in it. Set AWS_ACCESS_KEY_ID, "
                "AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL in the environment."
            )
        env = os.environ.get
        endpoint = env("AWS_ENDPOINT_URL_S3") or env("AWS_ENDPOINT_URL") or None
        return cls(root, endpoint, env("AWS_REGION") or env("AWS_DEFAULT_REGION") or None)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker signs in with its own credentials."""
        return Bucket, (self.root, self.endpoint, self.region)

    def put(self, path: str, content: bytes | pa.Buffer) -> None:
        with self.system.open_output_stream(f"{self.root}/{path}", compression=None) as file:
            file.write(content)

    def get(self, path: str) -> bytes:
        with self.system.open_input_file(f"{self.root}/{path}") as file:
            return file.read()

    def entries(self, folder: str = "") -> dict[str, Entry]:
        below = fs.FileSelector(f"{self.root}/{folder}".rstrip("/"), allow_not_found=True, recursive=True)
        return {
            found.path.removeprefix(f"{self.root}/"): Entry(found.size, found.mtime_ns / 1e9)
            for found in self.system.get_file_info(below)
            if found.is_file
        }

    def delete(self, paths: Iterable[str]) -> None:
        folders: dict[str, set[str]] = {}
        for path in paths:
            folders.setdefault(path.rpartition("/")[0], set()).add(path)
        for folder, doomed in folders.items():
            present = self.entries(folder).keys()
            with suppress(FileNotFoundError):
                if folder and present <= doomed:  # one request for them all, and no empty folder is left
                    self.system.delete_dir(f"{self.root}/{folder}")
                    continue
                for path in present & doomed:
                    self.system.delete_file(f"{self.root}/{path}")

    def dataset(
        self, schema: pa.Schema, groups: Sequence[tuple[Sequence[Part], Mapping[str, str | int]]]
    ) -> "Dataset":
        """Return groups of parts as one table, each with its labels. A filter on those skips whole files."""
        from pyarrow import dataset as ds

        reading = ds.ParquetFragmentScanOptions(page_checksum_verification=True, pre_buffer=True)
        parquet = ds.ParquetFileFormat(default_fragment_scan_options=reading)

        fragments = []
        for parts, labels in groups:
            known = (ds.field(key) == pa.scalar(one, schema.field(key).type) for key, one in labels.items())
            holds = reduce(and_, known)
            fragments += [
                parquet.make_fragment(f"{self.root}/{part.path}", self.system, holds, file_size=part.size)
                for part in parts
            ]
        return ds.FileSystemDataset(fragments, schema, parquet, self.system)


def _attempts() -> int:
    asked = os.environ.get("AWS_MAX_ATTEMPTS") or "5"
    if not asked.isdecimal() or not 0 < int(asked) < 1000:
        raise SncatError(f"AWS_MAX_ATTEMPTS is '{asked}', which is not a whole number from 1 to 999.")
    return int(asked)
