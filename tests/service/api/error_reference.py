"""Writes the table that ends docs/api.md from the code: `python -m tests.service.api.error_reference`."""

from pathlib import Path

from thenar.api.codes import MEANINGS, UNUSABLE_PICTURES

PAGE = Path(__file__).parents[3] / "docs" / "api.md"
HEAD = "| status | codes |\n|---|---|\n"
OF_PICTURES = {*UNUSABLE_PICTURES, "too_many_pixels", "unsupported_image"}  # which the page on pictures lists


def current_page():
    listed = {status: [f"`{code}`" for code in codes if code not in OF_PICTURES] for status, codes in MEANINGS.items()}
    rows = "".join(f"| {status} | {', '.join(codes)} |\n" for status, codes in sorted(listed.items()))
    return PAGE.read_text("utf-8").partition(HEAD)[0] + HEAD + rows


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
