"""Release 0.1.0 left a user's turns and `ctx.state` behind when the admin deleted the user. This deletes them."""

from typing import Any

from django.db import migrations


def delete_orphaned_scopes(apps: Any, schema_editor: Any) -> None:
    orphaned = apps.get_model("skills", "Scope").objects.filter(conversation=None, calls=None)
    while batch := list(orphaned.values_list("pk", flat=True)[:500]):
        apps.get_model("skills", "Scope").objects.filter(pk__in=batch).delete()


class Migration(migrations.Migration):
    dependencies = [("chat", "0001_initial"), ("skills", "0001_initial")]

    operations = [migrations.RunPython(delete_orphaned_scopes, migrations.RunPython.noop)]
