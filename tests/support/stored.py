"""Searches every table of a database for a text."""

import sqlite3
from contextlib import closing

from django.db import connection


def tables_holding(marker, path=None):
    """The tables that have the marker in any cell: in the SQLite file at `path`, or else in the test's database."""
    if path:
        with closing(sqlite3.connect(path)) as database:
            names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            return _search(database.cursor(), names, marker)
    with connection.cursor() as cursor:
        return _search(cursor, connection.introspection.table_names(), marker)


def _search(cursor, tables, marker):
    found = set()
    for table in tables:
        cursor.execute(f'SELECT * FROM "{table}"')
        if marker.lower() in str(cursor.fetchall()).lower():
            found.add(table)
    return found
