"""The members of an Ekahau project, which is a zip file."""

import json
import zipfile
from pathlib import Path
from typing import Any, Self

from roomwave.errors import InputError

MAX_MEMBER_BYTES = 200_000_000


class Archive:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._zip = zipfile.ZipFile(path)
        # Unpacking a project and zipping its folder again puts that folder before each name.
        self._members = {member.filename.rpartition("/")[2]: member for member in self._zip.infolist()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def read(self, name: str) -> bytes:
        if name not in self._members:
            raise InputError(f"{self._path} lacks its member {name}. Save the project again in Ekahau.")
        if (size := self._members[name].file_size) > MAX_MEMBER_BYTES:
            raise InputError(
                f"{name} in {self._path} unpacks to {size / 1e6:.0f} MB; the limit is {MAX_MEMBER_BYTES / 1e6:.0f} MB. "
                "Save the project with fewer floors."
            )
        with self._zip.open(self._members[name]) as member:
            return member.read(size)

    def records(self, name: str) -> list[dict[str, Any]]:
        """The records of one kind that are in use; none if the member is absent."""
        if f"{name}.json" not in self._members:
            return []
        return [record for record in json.loads(self.read(f"{name}.json"))[name] if record.get("status") != "DELETED"]

    def by_id(self, name: str) -> dict[str, dict[str, Any]]:
        return {record["id"]: record for record in self.records(name)}
