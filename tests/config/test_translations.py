import gettext

import polib
import pytest
from django.conf import settings


@pytest.mark.parametrize("domain", ["django", "djangojs"])
def test_every_text_has_its_chinese_and_the_compiled_file_is_current(domain):
    path = settings.ASSETS / f"locale/zh_Hans/LC_MESSAGES/{domain}.po"
    with path.with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    entries = polib.pofile(path)

    def is_compiled(entry):
        if entry.msgid_plural:
            return compiled.ngettext(entry.msgid, entry.msgid_plural, 2) == entry.msgstr_plural[0]
        return compiled.gettext(entry.msgid) == entry.msgstr

    assert [entry.msgid for entry in entries if not (entry.translated() and is_compiled(entry))] == []
