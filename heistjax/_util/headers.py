"""The header that says which format, and which version of it, a stored file is in."""

from typing import Any, NamedTuple

from heistjax._version import __version__
from heistjax.errors import InputError, whole_number


class StoredFormat(NamedTuple):
    name: str
    version: int  # the one that is written, and the newest that is read

    @property
    def mark(self) -> str:
        return f"heistjax.{self.name}"

    def header(self) -> dict[str, Any]:
        return {"format": self.mark, "version": self.version, "heistjax": __version__}

    def require_readable(self, version: Any, what: str) -> None:
        if whole_number(f"the version of {what}", version, 1, 2**63) > self.version:
            raise InputError(
                f"{what} is in version {version} of the {self.name} format, and heistjax "
                f"{__version__} reads up to version {self.version}: upgrade heistjax"
            )
