"""Rights follow roles, however a user or a group is changed."""

import unicodedata

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from accounts import actions, names
from accounts.names import name_key
from accounts.roles import Role, has_role
from tests.support.people import Person, add_skills, run_command

PASSWORD = "a long walk uphill"
NO_ADMINISTRATOR = "no administrator who can sign in"


def group(name):
    return Group.objects.get(name=name)


def flags(person):
    return User.objects.values_list("is_staff", "is_superuser").get(pk=person.user.pk)


def with_password(person):
    person.user.set_password(PASSWORD)
    person.user.save()
    return person


def edit(browser, user, **changes):
    """Posts the admin's form as it stands, with these changes."""
    user = User.objects.get(pk=user.pk)
    fields = {name: getattr(user, name) for name in ("username", "is_active", "is_staff")}
    fields |= {"groups": [one.pk for one in user.groups.all()], "identity-TOTAL_FORMS": 0, "identity-INITIAL_FORMS": 0}
    return browser.post(f"/admin/auth/user/{user.pk}/change/", fields | changes, follow=True)


def delete_selected(browser, model, *rows):
    fields = {"action": "delete_selected", "post": "yes", "_selected_action": [row.pk for row in rows]}
    return browser.post(f"/admin/auth/{model}/", fields, follow=True)


@pytest.mark.parametrize("role", ["reviewer", "operator", "admin"])
@pytest.mark.parametrize("way", ["admin's form", "user's side", "group's side", "group cleared"])
def test_taking_a_role_away_takes_its_rights_at_once(role, way, admin):
    ada = Person("ada", role)
    browser = ada.browser
    assert flags(ada) == (True, role == "admin")
    {
        "admin's form": lambda: edit(admin.browser, ada.user, groups=[]),
        "user's side": lambda: User.objects.get(username="ada").groups.clear(),
        "group's side": lambda: group(role).user_set.remove(ada.user),
        "group cleared": lambda: group(role).user_set.clear(),
    }[way]()
    assert flags(ada) == (False, False)
    assert {browser.get(page, follow=True).status_code for page in ("/admin/", "/audit/", "/admin/auth/user/")} == {403}
    assert ada.get("usage/").status_code == 403
    ada.user.save()  # A copy from before the change.
    assert flags(ada) == (False, False)


def test_an_administrator_who_becomes_an_operator_keeps_only_that(admin):
    ada = Person("ada", "admin")
    edit(admin.browser, ada.user, groups=[group("operator").pk])
    assert flags(ada) == (True, False)
    assert [ada.browser.get(f"/admin/{page}/").status_code for page in ("skills/skill", "auth/user")] == [200, 403]


def test_a_permission_given_by_hand_opens_the_admin_but_never_the_pages_for_people(admin, user):
    editors = Group.objects.create(name="editors")
    editors.permissions.set(Permission.objects.filter(content_type__app_label__in=["auth", "accounts"]))
    edit(admin.browser, user.user, groups=[editors.pk], is_staff=True)
    pages = ["", "auth/user/", "auth/group/", "accounts/token/", f"auth/user/{admin.user.pk}/password/"]
    assert [user.browser.get(f"/admin/{page}").status_code for page in pages] == [200, 403, 403, 403, 403]
    admin.browser.post(f"/admin/auth/group/{editors.pk}/delete/", {"post": "yes"})
    assert flags(user) == (False, False)


def test_a_form_that_was_left_open_changes_only_what_was_changed_in_it(admin):
    sue, gold, browser = Person("sue", "support").user, Group.objects.create(name="gold"), admin.browser
    opened = browser.get(f"/admin/auth/user/{sue.pk}/change/").context["adminform"].form["opened_values"].value()
    edit(browser, sue, is_active=False, groups=[group("reviewer").pk])
    edit(browser, sue, opened_values=opened, first_name="Sue", is_active=True, groups=[group("support").pk, gold.pk])
    sue.refresh_from_db()
    assert (sue.first_name, sue.is_active, set(sue.groups.all())) == ("Sue", False, {gold, group("reviewer")})


def test_createsuperuser_makes_an_administrator_whose_role_can_be_taken():
    run_command("createsuperuser", "--noinput", "--username", "root", "--email", "")
    root = User.objects.get()
    assert has_role(root, Role.ADMIN)
    root.groups.clear()
    assert (has_role(root, Role.ADMIN), root.has_perm("auth.change_user")) == (False, False)


@pytest.mark.parametrize("way", ["deactivate", "demote", "delete", "delete selected", "leave"])
def test_the_last_administrator_who_can_sign_in_stays(way, admin):
    robot = Person("robot", "admin")  # It has only a token.
    browser, page = with_password(admin).browser, f"/admin/auth/user/{admin.user.pk}"
    attempt = {
        "deactivate": lambda: edit(browser, admin.user, is_active=False),
        "demote": lambda: edit(browser, admin.user, groups=[group("operator").pk]),
        "delete": lambda: browser.post(f"{page}/delete/", {"post": "yes"}, follow=True),
        "delete selected": lambda: delete_selected(browser, "user", admin.user, robot.user),
        "leave": lambda: browser.post("/account/", {"do": "leave", "confirm": "admin"}),
    }[way]
    browser.post(f"{page}/password/", {"usable_password": "false", "unset-password": ""})
    assert NO_ADMINISTRATOR in attempt().text
    assert (actions.administrator_can_sign_in(), User.objects.count()) == (True, 2)

    successor = with_password(Person("successor", "admin"))
    assert NO_ADMINISTRATOR not in attempt().text
    admins = User.objects.filter(groups__name="admin", is_active=True)
    assert [one for one in admins if one.has_usable_password()] == [successor.user]


@pytest.mark.parametrize("name", ["support", "reviewer", "operator", "admin"])
def test_a_roles_group_cannot_be_renamed_or_deleted(name, admin):
    role, other, browser = group(name), Group.objects.create(name="gold"), admin.browser
    page = f"/admin/auth/group/{role.pk}"
    browser.post(f"{page}/change/", {"name": "renamed", "permissions": [one.pk for one in role.permissions.all()]})
    assert "is a role" in browser.post(f"{page}/delete/", {"post": "yes"}, follow=True).text
    assert "is a role" in delete_selected(browser, "group", role, other).text
    assert "exists already" in browser.post("/admin/auth/group/add/", {"name": name.title()}).text
    role.name = "renamed"
    for change in (role.save, group(name).delete):
        with pytest.raises(ValidationError):
            change()
    assert (group(name).pk, Group.objects.count()) == (role.pk, 5)


def test_a_group_that_skills_or_domains_name_cannot_be_renamed_or_deleted(admin):
    gold, browser = Group.objects.create(name="gold"), admin.browser
    lounge = {"name": "book_lounge", "description": "Book the lounge.", "text": "Booked."}
    add_skills(lounge | {"groups": ["gold"]}, {"domain": "perks", "groups": ["gold"]})
    page = f"/admin/auth/group/{gold.pk}"
    for refused in (
        browser.post(f"{page}/change/", {"name": "silver"}),
        browser.post(f"{page}/delete/", {"post": "yes"}, follow=True),
        delete_selected(browser, "group", gold),
    ):
        assert "name it: book_lounge, perks." in refused.text
    gold.name = "silver"
    for change in (gold.save, group("gold").delete):
        with pytest.raises(ValidationError, match="book_lounge"):
            change()
    assert browser.post(f"{page}/change/", {"name": "gold"}).status_code == 302

    add_skills(lounge | {"groups": []}, {"domain": "perks", "groups": []})
    browser.post(f"{page}/change/", {"name": "silver"})
    assert group("silver").pk == gold.pk


def test_a_roles_group_keeps_its_permissions(admin):
    refused = admin.browser.post(f"/admin/auth/group/{group('operator').pk}/change/", {})
    assert "The role needs these permissions" in refused.text


def test_a_deactivated_user_has_no_token_session_or_invitation_and_gains_no_role(admin, user):
    browser, link = user.browser, actions.create_invitation_link(user.user)
    edit(admin.browser, user.user, is_active=False)
    assert (user.get("conversations/").status_code, browser.get("/").status_code) == (401, 302)
    with pytest.raises(CommandError, match="deactivated"):
        run_command("invite", "user", "--role", "admin")
    edit(admin.browser, user.user, is_active=True)
    assert (Client().get(link).status_code, flags(user)) == (404, (False, False))


@pytest.mark.parametrize("way", ["account page", "admin's own page", "by an administrator", "in code"])
def test_an_invitation_ends_when_its_users_password_changes(way, admin, operator):
    browser, new = with_password(operator).browser, "another walk downhill"
    link = actions.create_invitation_link(operator.user)
    edit(admin.browser, operator.user, first_name="Olga")
    assert Client().get(link).status_code == 200
    own = {"do": "password", "old_password": PASSWORD, "new_password1": new, "new_password2": new}
    {
        "account page": lambda: browser.post("/account/", own),
        "admin's own page": lambda: browser.post("/admin/password_change/", own),
        "by an administrator": lambda: admin.browser.post(
            f"/admin/auth/user/{operator.user.pk}/password/", {"password1": new, "password2": new}
        ),
        "in code": lambda: with_password(operator),
    }[way]()
    assert Client().get(link).status_code == 404


SPELLINGS = [("vic", "Vic"), ("vic", "ｖｉｃ"), ("zoë", "ZOE\u0308"), ("straße", "STRASSE"), ("vic", "vic\u3164")]


@pytest.mark.parametrize(("name", "other"), SPELLINGS)
def test_another_spelling_of_a_name_never_makes_a_second_account(name, other):
    person, passwords = with_password(Person(name)), {"password1": PASSWORD, "password2": PASSWORD}
    assert (
        "exists already" in Client().post(actions.create_invitation_link(None), {"username": other, **passwords}).text
    )
    admin = Person("admin", "admin")
    assert actions.user_for_token(run_command("token", other).strip()) == person.user
    assert name in Client().get(run_command("invite", other).strip()).text
    assert "exists already" in admin.browser.post("/admin/auth/user/add/", {"username": other, **passwords}).text
    assert "exists already" in edit(admin.browser, admin.user, username=other).text
    with pytest.raises(CommandError):
        run_command("createsuperuser", "--noinput", "--username", other, "--email", "")
    assert sorted(User.objects.values_list("username", flat=True)) == ["admin", name]
    assert Client().post("/accounts/login/", {"username": other, "password": PASSWORD}).status_code == 302


def test_only_names_that_may_have_another_spelling_are_compared_in_python(monkeypatch):
    User.objects.bulk_create(User(username=name) for name in ["ada", "Bob", "张三", "zoë"])
    compared = []
    monkeypatch.setattr(names, "name_key", lambda name: compared.append(name) or name_key(name))
    assert (names.find_user("ＢＯＢ").username, names.find_user("张\u200b三").username) == ("Bob", "张三")
    assert "ada" not in compared
    compared.clear()
    User.objects.create_user(names.new_customer_name())
    assert compared == []


def test_two_spellings_that_an_earlier_release_stored_stay_two_people(admin):
    lower, upper = User.objects.bulk_create([User(username="vic"), User(username="Vic")])
    assert [actions.ensure_user(name) for name in ("vic", "Vic")] == [lower, upper]
    assert "changed successfully" in edit(admin.browser, upper, first_name="Victor").text
    with pytest.raises(CommandError, match="exists already"):
        run_command("invite", "VIC")


@given(st.text(st.characters(categories=["L", "Nd"])), st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_a_names_key_ignores_its_case_and_unicode_form(name, form):
    assert name_key(unicodedata.normalize(form, name)) == name_key(name.lower()) == name_key(name)
