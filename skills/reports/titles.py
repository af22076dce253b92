"""What the audit's pages call kinds of finding, causes and states."""

from django.utils.translation import gettext_lazy as _

KIND_TITLES = {
    "failing": _("Failing"),
    "unused": _("Unused"),
    "overlap": _("Overlap"),
    "missed": _("Missed"),
    "bad_arguments": _("Bad arguments"),
    "unmet_demand": _("Unmet demand"),
    "slow": _("Slow"),
    "repeated": _("Repeated"),
    "bloated": _("Bloated"),
    "rarely_used": _("Rarely used"),
    "description": _("Wording"),
}
CAUSE_TITLES = {
    "unreachable": _("unreachable"),
    "shadowed": _("shadowed"),
    "unfindable": _("unfindable"),
    "no_demand": _("no demand"),
}
SKILL_STATE_TITLES = {
    "healthy": _("Healthy"),
    "needs_work": _("Needs work"),
    "broken": _("Not working"),
    "unused": _("Unused"),
    "not_called_yet": _("Not called yet"),
}
CONVERSATION_OUTCOMES = {
    "succeeded": _("Ended with a successful call"),
    "handed_off": _("Handed off"),
    "abandoned": _("Abandoned at a question or an approval"),
    "rated_down": _("Rated down"),
}
FINDING_STATE_TITLES = {
    "new": _("New"),
    "resolved": _("Resolved"),
    "remaining": _("Remaining"),
    "still_kept": _("Kept"),
    "not_judged_yet": _("Too little traffic to tell"),
}
