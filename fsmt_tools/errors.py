"""The exception for faults that a user can mend: bad data, bad models, impossible requests."""

from os import PathLike


class FsmtError(Exception):
    """Reads as `file:line: cause; remedy`, with as much of the place as is known."""

    def __init__(
        self,
        cause: str,
        remedy: str,
        file: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        # All four go to the base class so that the error survives the trip from a worker.
        super().__init__(cause, remedy, file, line)
        self.cause, self.remedy, self.file, self.line = cause, remedy, file, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}{': ' if place else ''}{self.cause}; {self.remedy}"
