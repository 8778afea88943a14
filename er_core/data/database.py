"""A database table or query, read through SQLAlchemy without ever showing the password."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, unquote_plus

from er_core.data.cells import texts
from er_core.data.grid import Grid, ReadOptions, check_width, listed, make_grid
from er_core.errors import UserError, import_extra

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, CursorResult

_URL = re.compile(r"[A-Za-z][\w+.-]+://")
# Up to the last @, so that a password with a raw @ or / in it is hidden whole.
_PASSWORD = re.compile(r"(://[^:/]*:)(.*)(?=@)", re.DOTALL)
_SECRET_OPTION = re.compile(
    r"((?:[?&;=]|%3B)\w*(?:password|passwd|pwd|secret|token)\w*(?:=|%3D))([^&]*)", re.IGNORECASE
)


def is_url(source: object) -> bool:
    return isinstance(source, str) and _URL.match(source) is not None


def redact(url: str) -> str:
    """The URL with *** for its passwords. It need not be well formed; a path comes back as it is."""
    shown, end = "", 0
    for start, stop in sorted(match.span(2) for match in _secrets(url)):
        if start > end:  # the two patterns may overlap
            shown += url[end:start] + "***"
        end = max(end, stop)
    return shown + url[end:]


def _secrets(url: str) -> list[re.Match[str]]:
    return [*_PASSWORD.finditer(url), *_SECRET_OPTION.finditer(url)]


def read_database(url: str, options: ReadOptions) -> Grid:
    from sqlalchemy.exc import SQLAlchemyError

    if options.table is not None and options.query is not None:
        raise UserError("Give either --table or --query, not both.")
    try:
        return _read(url, options)
    except ImportError as error:
        reason = f"its driver, {error.name}, is not installed."
    except (SQLAlchemyError, ValueError, TypeError) as error:
        reason = _without_secrets(" ".join(str(getattr(error, "orig", None) or error).split()), url)
    # Raised out here, so that the driver's exception, which may quote the password, is not chained to it.
    raise UserError(f"Cannot read {redact(url)}: {reason}")


def _without_secrets(message: str, url: str) -> str:
    for match in _secrets(url):
        for spelling in filter(None, (match[2], unquote(match[2]), unquote_plus(match[2]))):
            message = message.replace(spelling, "***")
    return message


def _read(url: str, options: ReadOptions) -> Grid:
    from sqlalchemy import NullPool, create_engine

    address = _address(url)
    # Nothing is committed: leaving the block rolls back whatever a query changed.
    with create_engine(address, poolclass=NullPool).connect() as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")  # its driver commits a DROP by itself
        result, what = _select(connection, options, redact(url))
        label = f"{what} of {redact(url)}"
        names = list(result.keys())
        check_width(label, len(names))
        rows = result.all()
    columns = [texts(row[at] for row in rows) for at in range(len(names))]
    return make_grid(label, names, columns, [f"{address.get_backend_name()} database"], skip_empty_rows=False)


def _address(url: str) -> "URL":
    from sqlalchemy import make_url

    if (password := _PASSWORD.search(url)) and "@" in password[2]:
        # SQLAlchemy would take the rest of the password for the host, and look that name up.
        raise UserError(f"{redact(url)} has more than one @. Write each but the one before the host as %40.")
    address = make_url(url)
    if address.drivername in ("postgres", "postgresql"):
        import_extra("psycopg", "postgres")
        return address.set(drivername="postgresql+psycopg")
    is_sqlite_file = address.get_backend_name() == "sqlite" and "uri" not in address.query
    if is_sqlite_file and not Path(address.database or "").is_file():  # connecting would create it
        raise UserError(f"Cannot read {redact(url)}: there is no such file.")
    return address


def _select(connection: "Connection", options: ReadOptions, shown: str) -> tuple["CursorResult[Any]", str]:
    import sqlalchemy

    if options.query is not None:
        # As typed: neither % nor :name marks a parameter.
        return connection.exec_driver_sql(options.query, execution_options={"no_parameters": True}), "a query"
    inspector = sqlalchemy.inspect(connection)
    known = sorted([*inspector.get_table_names(), *inspector.get_view_names()])
    wanted = known[0] if options.table is None and len(known) == 1 else options.table or ""
    schema, _, name = ("", "", wanted) if wanted in known else wanted.rpartition(".")
    if not name or not inspector.has_table(name, schema or None):
        problem = f"has no table {wanted!r}" if wanted else "needs --table or --query"
        raise UserError(f"{shown} {problem}. Its tables are: {listed(known, 30) or 'none'}.")
    table = sqlalchemy.table(name, schema=schema or None)
    return connection.execute(sqlalchemy.select(sqlalchemy.text("*")).select_from(table)), f"table {wanted}"
