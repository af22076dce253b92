"""What the upgrade from 0.1.0 does with a superuser who isn't in the admin group."""

from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User

from accounts.actions import ensure_user
from accounts.roles import Role, has_role

migration = import_module("accounts.migrations.0002_roles_decide_rights")


@pytest.mark.parametrize(
    ("other_administrator", "promoted"),
    [({"password": "hash"}, False), ({"password": "!"}, True), ({"password": "hash", "is_active": False}, True)],
)
def test_they_become_an_administrator_only_if_no_other_can_sign_in(other_administrator, promoted, capsys):
    User.objects.filter(pk=ensure_user("boss", Role.ADMIN).pk).update(**other_administrator)
    User.objects.bulk_create([User(username="ada", is_superuser=True, is_staff=True)])
    migration.settle_superusers_without_the_role(apps, None)
    migration.align_flags_with_roles(apps, None)
    ada = User.objects.get(username="ada")
    assert [has_role(ada, Role.ADMIN), ada.is_superuser, ada.is_staff] == [promoted] * 3
    assert ": ada." in capsys.readouterr().err
