"""Usage and findings, for reviewers."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.roles import Role
from skills.api.pagination import Pagination
from skills.api.protocol import ListView, View, documented
from skills.audit import counts, report
from skills.audit.counts import Counts, Period
from skills.catalogue import snapshot


class Days(serializers.Serializer[Any]):
    days = serializers.IntegerField(min_value=1, max_value=36500, default=report.DEFAULT_DAYS)


class AuditFilter(serializers.Serializer[Any]):
    days = serializers.IntegerField(min_value=1, max_value=36500, default=report.DEFAULT_DAYS)
    grace_days = serializers.IntegerField(min_value=0, max_value=36500, required=False)


class UsageShape(serializers.Serializer[Any]):
    skill = serializers.CharField()
    offered = serializers.IntegerField()
    chosen = serializers.IntegerField()
    succeeded = serializers.IntegerField()
    failed = serializers.IntegerField()
    steps = serializers.IntegerField()


class FindingShape(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(report.KINDS)
    skills = serializers.ListField(child=serializers.CharField())
    cause = serializers.CharField(allow_null=True)
    evidence = serializers.DictField()
    suggestion = serializers.CharField()


class AuditShape(serializers.Serializer[Any]):
    findings = FindingShape(many=True)
    not_called_yet = serializers.ListField(child=serializers.CharField())


class UsagePagination(Pagination):
    default_limit = 1000


class Usage(ListView):
    role = Role.REVIEWER
    pagination_class = UsagePagination

    @documented({200: UsageShape(many=True)}, query=Days, name="usage_retrieve")
    def get(self, request: Request) -> Response:
        found = counts.by_skill(Period.of_days(self.query(Days)["days"]))
        entries = list(snapshot.current().entries.values())
        return self.page(entries, lambda entry: {"skill": entry.name, **vars(found.get(entry.id, Counts()))})


class Audit(View):
    role = Role.REVIEWER

    @documented({200: AuditShape}, query=AuditFilter)
    def get(self, request: Request) -> Response:
        wanted = self.query(AuditFilter)
        return Response(report.audit(self.user, Period.of_days(wanted["days"]), wanted.get("grace_days")).as_json())
