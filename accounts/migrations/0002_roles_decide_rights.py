"""Django's flags follow the roles, and deleted users' names leave the admin's log."""

import sys
from typing import Any

from django.db import migrations
from django.db.models import CharField, Q, Value
from django.db.models.functions import Cast, Concat


def settle_superusers_without_the_role(apps: Any, schema_editor: Any) -> None:
    """Clear the flag of superusers outside the `admin` group, unless that would leave nobody to run the site.

    Such an account may come from `createsuperuser`, or be an administrator whose role was taken away.
    """
    users = apps.get_model("auth", "User").objects
    outside = users.filter(is_superuser=True).exclude(groups__name="admin")
    if not (names := ", ".join(outside.order_by("username").values_list("username", flat=True))):
        return
    if users.filter(groups__name="admin", is_active=True).exclude(password__startswith="!").exists():
        outside.update(is_superuser=False)
        sys.stderr.write(
            f"These superusers weren't in the admin group, and are no longer superusers: {names}. "
            "To give one the role, run `skilldesk invite NAME --role admin`.\n"
        )
    else:
        group, _ = apps.get_model("auth", "Group").objects.get_or_create(name="admin")
        group.user_set.add(*outside)
        sys.stderr.write(f"No administrator could sign in, so these superusers have joined the admin group: {names}.\n")


def align_flags_with_roles(apps: Any, schema_editor: Any) -> None:
    users = apps.get_model("auth", "User").objects
    users.filter(groups__name="admin").update(is_superuser=True)
    in_a_role = users.filter(groups__name__in=["reviewer", "operator", "admin"]).values("pk")
    permitted = users.filter(Q(user_permissions__isnull=False) | Q(groups__permissions__isnull=False)).values("pk")
    users.exclude(pk__in=permitted).update(is_staff=False)
    users.filter(pk__in=in_a_role).update(is_staff=True)


def anonymise_admin_log(apps: Any, schema_editor: Any) -> None:
    existing = apps.get_model("auth", "User").objects.values(text=Cast("pk", CharField()))
    entries = apps.get_model("admin", "LogEntry").objects.filter(
        content_type__app_label="auth", content_type__model="user"
    )
    entries.exclude(object_id__in=existing).update(
        object_repr=Concat(Value("#"), "object_id", output_field=CharField()), change_message=""
    )


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.RunPython(settle_superusers_without_the_role, migrations.RunPython.noop),
        migrations.RunPython(align_flags_with_roles, migrations.RunPython.noop),
        migrations.RunPython(anonymise_admin_log, migrations.RunPython.noop),
    ]
