from skills.models.calls import Call, Entrance, Leased, Reason, Scope, Traffic
from skills.models.catalogue import CatalogueVersion, Domain, Embedding, Revision, Skill
from skills.models.usage import DailyUsage, RoutingRecord

__all__ = [
    "Call",
    "CatalogueVersion",
    "DailyUsage",
    "Domain",
    "Embedding",
    "Entrance",
    "Leased",
    "Reason",
    "Revision",
    "RoutingRecord",
    "Scope",
    "Skill",
    "Traffic",
]
