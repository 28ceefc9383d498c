"""A table or a query's result from any database that SQLAlchemy reaches."""

import re
from pathlib import Path

from nodebench.datasets import addresses, cells, fetching, limits
from nodebench.datasets.records import Rows, Table, listed, quoted
from nodebench.errors import NodebenchError

BATCH = 100_000


def read_table(location: str, table: str | None = None, query: str | None = None) -> Table:
    """Without `table` or `query`, either may follow the URL after a `#`. Nothing is committed."""
    import sqlalchemy as sql

    url, _, fragment = addresses.with_secrets(location).partition("#")
    name = addresses.shown(location)
    if table and query:
        raise NodebenchError("Give --table or --query, not both.")
    if not (table or query):
        table, query = (None, fragment) if re.search(r"\s", fragment) else (fragment, None)
    if (sqlite := addresses.SQLITE.fullmatch(url)) and not Path(sqlite[2]).is_file():
        raise fetching.Missing(f"Cannot read {name}: No such file.")  # SQLite would make it.
    try:
        address = sql.make_url(re.sub(r"^postgres://", "postgresql://", url))
        engine = sql.create_engine(address, poolclass=sql.NullPool)
        with engine.connect() as connection:
            if sqlite:
                connection.exec_driver_sql("PRAGMA query_only = ON")
            if not (table or query):
                tables = listed(map(quoted, sql.inspect(connection).get_table_names()), 20)
                raise NodebenchError(f"{name}: choose with --table or --query. Its tables: {tables}.")
            quote = connection.dialect.identifier_preparer.quote
            statement = query or f"SELECT * FROM {'.'.join(map(quote, str(table).split('.')))}"
            streaming = connection.execution_options(
                stream_results=True, no_parameters=True, postgresql_readonly=True
            )
            result = streaming.exec_driver_sql(statement)
            names, batches, size = list(result.keys()), [], 0
            for rows in result.partitions(BATCH):
                limits.check_count(name, size := size + len(rows), limits.MAX_ROWS, "rows")
                batches.append([cells.of(list(values)) for values in zip(*rows, strict=True)])
                limits.check_size(name, sum(column.nbytes for batch in batches for column in batch))
    except ImportError as error:
        raise NodebenchError(
            f"{name} needs its database driver, {error.name}. Install it with pip."
        ) from None
    except (sql.exc.SQLAlchemyError, ValueError) as error:
        problem = addresses.explained(location, str(getattr(error, "orig", error)).strip().split("\n")[0])
        raise NodebenchError(f"Could not read {name}: {problem}") from None
    columns = [cells.joined(parts) for parts in zip(*batches, strict=True)]
    return Table(name, names, columns or [cells.of_texts([]) for _ in names], Rows.counting(size))
