"""A proposal loses the quotation of a message when that message is deleted, and no other."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db.models import F

from skills.actions import audits
from skills.audit import maintenance
from skills.models import AuditAction, RoutingRecord
from tests.support.people import Person

QUOTE = "where is parcel [number]"
DRAFT = {"name": "find_parcel", "description": "Find a parcel."}


@pytest.fixture
def quoted():
    person = Person("quoted")
    person.say("where is parcel 13800138000")
    return person


@pytest.fixture
def case(quoted, reviewer):
    audits.propose_action(reviewer.user, AuditAction(kind="case", arguments={"skill": "list_orders", "message": QUOTE}))


def test_a_similar_message_of_someone_else_leaves_the_proposal_alone(quoted, user, reviewer):
    user.say("where is parcel from my aunt")
    audits.propose_action(reviewer.user, AuditAction(kind="case", arguments={"skill": "list_orders", "message": QUOTE}))
    user.user.delete()
    assert AuditAction.objects.count() == 1
    quoted.user.delete()
    assert AuditAction.objects.count() == 0


def test_a_reworded_quotation_goes_with_its_message(quoted, user, reviewer):
    user.say("has my parcel left")
    browser, page = reviewer.browser, "/audit/act/draft/"
    form = browser.post(page, {"messages": f"{QUOTE}\r\nhas my parcel left"}).context["form"]
    fields = {field.name: field.value() for field in form.hidden_fields()}
    browser.post(page, fields | DRAFT | {"do": "propose", "messages": "Where's parcel 7?\nhas my parcel left"})
    quoted.user.delete()
    assert AuditAction.objects.get().arguments == DRAFT | {"messages": "has my parcel left"}


def test_retention_removes_quotations(case, env):
    env(SKILLDESK_RETENTION_DAYS=30)
    RoutingRecord.objects.update(created_at=F("created_at") - timedelta(days=9999))
    maintenance.delete_old_calls()
    assert AuditAction.objects.count() == 0


def test_the_upgrade_links_proposals_that_wait(case, quoted):
    AuditAction.objects.get().quotations.all().delete()
    import_module("skills.migrations.0006_link_quoted_records").link_waiting_proposals(apps, None)
    quoted.user.delete()
    assert AuditAction.objects.count() == 0
