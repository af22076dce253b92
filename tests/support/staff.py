"""Submits the admin's and the audit's forms without a browser."""

from skills.admin.forms import form_values
from skills.models import Skill

SKILL_LIST_URL = "/admin/skills/skill/"


def stored_definition(name):
    return Skill.objects.get(name=name).definition


def open_editor(person, name):
    """Opens the editor, and returns a function that submits it."""
    row = Skill.objects.get(name=name)
    form = {
        key: value
        for key, value in form_values(row.definition).items()
        if value not in (None, False) or key == "priority"
    }
    return lambda do="save", **typed: person.browser.post(
        f"{SKILL_LIST_URL}{row.pk}/change/", form | {"version": row.definition.version, "do": do} | typed
    )


def seen_field(page):
    """Return the form field that tells the server that this page's preview was seen."""
    return {"seen": " ".join(page.context["preview"].concerns)}


def resubmit(browser, page, do="save", **fields):
    """Presses a button on a page that shows a preview."""
    return browser.post(page.wsgi_request.get_full_path(), seen_field(page) | {"do": do} | fields, follow=True)


def apply_remedy(person, kind, do="force", **given):
    """Opens a remedy's page, and accepts whatever its preview shows."""
    browser = person.browser
    page = browser.get(f"/audit/act/{kind}/", given)
    return resubmit(browser, page, do, **given) if "preview" in page.context else page


def use_mine_fields(page):
    """Return the form fields that choose the edit's side in each clash on this page."""
    return {f"clash:{clash.key}": "edited" for clash in page.context["preview"].proposal.clashes}
