"""Works out what a file is, and reads it as an edit of the catalogue."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from skills import documents, tables
from skills.catalogue import Catalogue
from skills.definition import Invalid
from skills.importers import spreadsheet
from skills.importers.catalogue_file import Entries, read_entries


@dataclass(frozen=True)
class Imported:
    entries: Entries
    notes: list[str] = field(default_factory=list)


def read(name: str, content: bytes, catalogue: Catalogue) -> Imported:
    documents.check_size(len(content))
    if tables.is_xlsx(content):
        sheets = [rows for rows in tables.xlsx_sheets(content) if spreadsheet.header_of(rows) is not None]
        if len(sheets) > 1:
            raise documents.unreadable(_("More than one sheet lists skills. Keep one."))
        return _sheet(sheets, catalogue)
    if name.lower().endswith((".xls", ".xlsx", ".ods", ".numbers")):
        raise documents.unreadable(
            _("This isn't a workbook that can be read. Save it as .xlsx or CSV, with no password.")
        )
    text = documents.decode(content)
    if name.lower().endswith((".csv", ".tsv", ".txt")):
        return _sheet(tables.csv_readings(text), catalogue)
    return Imported(read_entries(documents.parse(text)))


def _sheet(readings: Iterable[tables.Rows], catalogue: Catalogue) -> Imported:
    for rows in readings:
        if (start := spreadsheet.header_of(rows)) is not None:
            return Imported(*spreadsheet.read_rows(rows, start, catalogue))
    message = _("No header row was found. It needs the column `name`, and one or more of: %(columns)s.")
    raise Invalid({"": message % {"columns": ", ".join(list(spreadsheet.COLUMNS)[1:])}})
