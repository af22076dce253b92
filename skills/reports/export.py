"""Findings and each skill's use, as CSV or JSON."""

import json

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse

from accounts.roles import Role
from skills.audit import report
from skills.audit.facts import Finding
from skills.importers import tables
from skills.reports.filters import AuditFilterForm
from skills.reports.usage_table import EXPORTED_COLUMNS, usage_rows
from skills.staff.pages import download_response, role_required

FINDING_COLUMNS = ["kind", "cause", "skills", "summary", "suggestion", "messages", "topic"]


@role_required(Role.REVIEWER)
def export_report(request: HttpRequest, user: User, name: str) -> HttpResponse:
    filters = AuditFilterForm(request)
    subject, _dot, kind = name.partition(".")
    if subject == "usage":
        records = usage_rows(filters.period, "skill")
        rows = [EXPORTED_COLUMNS, *([record[column] for column in EXPORTED_COLUMNS] for record in records)]
    else:
        findings = report.run_audit(user, filters.period, filters.grace).findings
        records = [finding.as_json() for finding in findings]
        rows = [FINDING_COLUMNS, *map(_finding_row, findings)]
    if kind == "csv":
        return download_response(tables.to_csv(rows), name, "text/csv")
    return download_response(
        json.dumps({subject: records}, ensure_ascii=False, indent=2).encode(), name, "application/json"
    )


def _finding_row(finding: Finding) -> list[str]:
    evidence = finding.evidence
    return [
        finding.kind,
        finding.cause or "",
        " ".join(finding.skills),
        evidence["summary"],
        finding.suggestion,
        "\n".join(evidence.get("messages", [])),
        evidence.get("topic", ""),
    ]
