"""Which reader a file needs: told by how it begins, since logs are saved under all sorts of names."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from olympace.delimited import Columns, NoHeaderError, find_header
from olympace.errors import InputError
from olympace.files import MEGABYTE, check_readable, read_text
from olympace.journal.reader import is_journal
from olympace.logs import sheets
from olympace.logs.columns import REQUIRED
from olympace.logs.own_runs import journal_part
from olympace.logs.printed import outputs
from olympace.logs.printed.runs import printed_parts
from olympace.logs.tables import Part

MAX_TABLE_BYTES = 2048 * MEGABYTE
MAX_PRINTED_BYTES = 256 * MEGABYTE  # these are read whole
_HEAD_BYTES = 4096
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Excel file; save it as .xlsx or .csv",
    b"\x1f\x8b": "is compressed; unpack it first",
    b"\xff\xfe": "is UTF-16 text; save it as UTF-8",
    b"\xfe\xff": "is UTF-16 text; save it as UTF-8",
}


def read_file(path: Path, names: Columns, chosen: Collection[str]) -> list[Part]:
    """`chosen` are those of our columns that the user has named."""
    if is_journal(path):
        return [journal_part(path)]
    if path.is_dir():
        raise InputError(f"{path}: is a folder that holds no journal; name the log files themselves")
    file = check_readable(path, MAX_TABLE_BYTES)
    try:
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
        return _read(file, head, names, chosen)
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}") from error


def _read(file: Path, head: bytes, names: Columns, chosen: Collection[str]) -> list[Part]:
    suffix = file.suffix.lower()
    for magic, cause in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"{file}: {cause}")
    if head.startswith(b"PK\x03\x04"):
        return sheets.read_excel(file, names)
    if head.startswith(b"PAR1"):
        return [sheets.read_parquet(file, names)]
    start = head.decode("utf-8-sig", errors="replace").lstrip()
    if re.match(r'[\[,\s]*\{[^{]*"stream_name"', start):
        shown = outputs.from_kaggle_json(_printed_text(file))
    elif suffix in (".jsonl", ".ndjson") or (suffix != ".ipynb" and re.match(r'\{".*\}\s*\n\s*\{', start)):
        return [sheets.read_objects(file, lambda: sheets.json_lines(file), names)]
    elif suffix in (".ipynb", ".json") or re.match(r'\{\s*"|\[\s*\{', start):
        document = sheets.parse_json(read_text(file, MAX_PRINTED_BYTES), file)
        if isinstance(document, list):
            return [sheets.read_objects(file, lambda: enumerate(document, 1), names)]
        shown = outputs.from_notebook(document, file)
    elif suffix in (".html", ".htm") or re.match(r"(?i)<(!doctype|html)", start):
        shown = outputs.from_html(_printed_text(file), file)
    elif suffix in (".csv", ".tsv") or _has_header(file, names):
        return [_read_delimited(file, names)]
    else:
        shown = outputs.from_text(_printed_text(file))
    return printed_parts(file, shown, names, chosen)


def _read_delimited(file: Path, names: Columns) -> Part:
    try:
        return sheets.read_delimited(file, names)
    except NoHeaderError as error:
        raise InputError(f"{error}. Name your own with --column ours=theirs") from error


def _has_header(file: Path, names: Columns) -> bool:
    with suppress(InputError):
        return bool(find_header(file, names, REQUIRED))
    return False


def _printed_text(file: Path) -> str:
    """A stray byte from some library's output must not cost the log."""
    return check_readable(file, MAX_PRINTED_BYTES).read_text(encoding="utf-8-sig", errors="replace")
