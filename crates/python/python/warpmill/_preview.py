"""How the start of a table is shown, as text and in a notebook."""

from . import _native

_SHOWN_ROWS = 10
_SHOWN_COLUMNS = 20
_SHOWN_CHARACTERS = 40


def _shown(cell: object) -> str:
    text = "" if cell is None else str(cell)
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"


def _cells(table: _native.Table, at: int) -> list[str]:
    """A column's name, its type and its first values."""
    column = table.column(at, _SHOWN_ROWS)
    cells = [column.name(), column.type_name(), *column.values(_SHOWN_ROWS)]
    if len(table) > _SHOWN_ROWS:
        cells.append("…")
    return [_shown(cell) for cell in cells]


def _first_columns(table: _native.Table) -> list[list[str]]:
    count = len(table.fields())
    columns = [_cells(table, at) for at in range(min(count, _SHOWN_COLUMNS))]
    if count > _SHOWN_COLUMNS:
        columns.append(["…"] * len(columns[0]))
    return columns


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _size(table: _native.Table) -> str:
    return f"{_counted(len(table), 'row')}, {_counted(len(table.fields()), 'column')}"


def _lines(columns: list[list[str]]) -> list[str]:
    aligned = []
    for cells in columns:
        pad = str.ljust if cells[1] == "text" else str.rjust
        width = max(map(len, cells))
        aligned.append([pad(cell, width) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]


def column_as_text(table: _native.Table) -> str:
    """The only column of a table."""
    return "\n".join([*_lines([_cells(table, 0)]), _counted(len(table), "row")])


def as_text(table: _native.Table) -> str:
    return "\n".join([*_lines(_first_columns(table)), _size(table)])


def as_html(table: _native.Table) -> str:
    from html import escape

    lines = []
    for number, row in enumerate(zip(*_first_columns(table), strict=True)):
        tag = "th" if number < 2 else "td"
        lines.append(f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>")
    head = "".join(lines[:2])
    body = "".join(lines[2:])
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{_size(table)}</p>"
