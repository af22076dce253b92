"""Proposals that were made before `Quotation` existed are linked to the messages that they quote."""

import glob
import re
from fnmatch import fnmatchcase
from typing import Any

from django.db import migrations


def link_waiting_proposals(apps: Any, schema_editor: Any) -> None:
    """Link each undecided proposal to every message that it may quote. A mask or an ellipsis stands for any text."""
    records = apps.get_model("skills", "RoutingRecord").objects
    for action in apps.get_model("skills", "AuditAction").objects.filter(state="proposed", record=None):
        for quote in "\n".join(action.arguments.get(key, "") for key in ("message", "messages")).splitlines():
            pieces = re.split(r"\[\w+\]|…$", " ".join(quote.split()))
            if not (words := " ".join(pieces).split()):
                continue
            pattern = "*".join(map(glob.escape, pieces))
            for pk, text in list(records.filter(text__contains=max(words, key=len)).values_list("pk", "text")):
                if any(fnmatchcase(" ".join(part.split()), pattern) for part in (text, *text.splitlines())):
                    action.quotations.create(record_id=pk, text=" ".join(quote.split()))


class Migration(migrations.Migration):
    dependencies = [("skills", "0005_quotation")]

    operations = [migrations.RunPython(link_waiting_proposals, migrations.RunPython.noop)]
