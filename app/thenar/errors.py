"""The one family of errors that the service explains to its callers."""


class ThenarError(Exception):
    """A refusal with a stable `code`, a `detail` that says what to do, and any further facts for the caller."""

    def __init__(self, code: str, detail: str, **facts: object) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.facts = facts

    def __str__(self) -> str:
        return self.detail


class UnusableImageError(ThenarError):
    """A file that cannot be read, or a picture that shows no palm fit to match."""
