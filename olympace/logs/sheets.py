"""Tables in each format: delimited text, Excel, Parquet and JSON objects."""

import json
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from olympace.delimited import (
    HEADER_ROWS,
    Columns,
    Header,
    NoHeaderError,
    Row,
    body_rows,
    choose_header,
    find_header,
    match_columns,
)
from olympace.errors import InputError, needs_extra
from olympace.files import MEGABYTE
from olympace.logs.cells import as_text
from olympace.logs.columns import REQUIRED
from olympace.logs.tables import CHUNK_ROWS, Part, table_part

MAX_UNPACKED_BYTES = 2048 * MEGABYTE
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1000


def read_delimited(file: Path, names: Columns) -> Part:
    header = find_header(file, names, REQUIRED)
    return table_part(str(file), "table", header, body_rows(file, header), file.stem)


def _header(place: str, rows: Iterable[Row], names: Columns) -> Header:
    """A header with no separator: the cells are typed, so no apostrophe guards them."""
    candidates = (Header(line, cells, match_columns(cells, names), "") for line, cells in rows)
    return choose_header(place, candidates, names, REQUIRED)


def read_excel(file: Path, names: Columns) -> list[Part]:
    """Every sheet that holds attempts."""
    with needs_extra("tables"):
        import openpyxl
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{file}: unpacks to more than {MAX_UNPACKED_BYTES // MEGABYTE} MB")
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            file.open("rb") as stream,
            closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book,
        ):
            return _read_sheets(file, book.worksheets, names)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, TypeError, SyntaxError) as error:
        raise InputError(f"{file}: is not a readable .xlsx workbook ({error})") from error


def _read_sheets(file: Path, sheets: list[Any], names: Columns) -> list[Part]:
    parts: list[Part] = []
    refusals = {}
    for sheet in sheets:
        place = f"{file}, sheet {sheet.title!r}"
        sheet.reset_dimensions()  # some writers state them wrongly
        rows = (
            (line, [as_text(value) for value in values[:MAX_COLUMNS]])
            for line, values in enumerate(sheet.iter_rows(values_only=True), 1)
            if any(value is not None for value in values)
        )
        top = list(islice(rows, HEADER_ROWS))
        try:
            header = _header(place, top, names)
        except NoHeaderError as error:
            refusals[sheet.title] = str(error)
            continue
        body = (
            (line, cells + [""] * (len(header.cells) - len(cells)))
            for line, cells in chain(top, rows)
            if line > header.line and cells != header.cells
        )
        run = f"{file.stem}-{sheet.title}" if parts else file.stem
        parts.append(table_part(place, "Excel table", header, body, run))
    if not parts:
        raise NoHeaderError("\n".join(islice(refusals.values(), 3)) or f"{file}: has no sheets")
    parts[0].notes += [f"skipped the sheet {title!r}, which holds no attempts" for title in refusals]
    return parts


def read_parquet(file: Path, names: Columns) -> Part:
    with needs_extra("tables"):
        import pyarrow
        from pyarrow import parquet
    try:
        with parquet.ParquetFile(file) as table:
            if table.metadata.num_rows > MAX_ROWS:
                raise InputError(f"{file}: has more than the limit of {MAX_ROWS:,} rows")
            header = _header(str(file), [(0, table.schema_arrow.names)], names)
            return table_part(str(file), "Parquet table", header, _parquet_rows(table, header), file.stem)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{file}: is not a readable Parquet file ({error})") from error


def _parquet_rows(table: Any, header: Header) -> Iterator[Row]:
    wanted = [header.cells[index] for index in header.positions.values()]
    line = 1
    for batch in table.iter_batches(CHUNK_ROWS, columns=wanted):
        columns = [
            list(map(as_text, batch.column(name).to_pylist())) if name in wanted else [""] * len(batch)
            for name in header.cells
        ]
        yield from enumerate(zip(*columns, strict=True), line)
        line += len(batch)


def parse_json(text: str, place: object, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{place}, line {line}: is not valid JSON ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{place}, line {first_line}: the JSON is nested or sized past all use") from error


def json_lines(file: Path) -> Iterator[tuple[int, Any]]:
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for line, text in enumerate(lines, 1):
                if text.strip():
                    yield line, parse_json(text.strip(), file, line)
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: is not UTF-8 text; save it as UTF-8") from error


def read_objects(file: Path, objects: Callable[[], Iterable[tuple[int, Any]]], names: Columns) -> Part:
    """One JSON object an attempt. They are gone through twice, since a key may first appear in the last."""
    keys: dict[str, object] = {}
    for line, item in objects():
        if not isinstance(item, dict):
            raise InputError(f"{file}, line {line}: is not a JSON object")
        keys.update(item)
        if len(keys) > MAX_COLUMNS:
            raise InputError(f"{file}, line {line}: the objects have more than {MAX_COLUMNS} different keys")
    header = _header(str(file), [(1, list(keys))], names)
    rows = ((line, [as_text(item.get(key)) for key in keys]) for line, item in objects())
    return table_part(str(file), "JSON table", header, rows, file.stem)
