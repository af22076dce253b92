"""Tokens, invitations and external identities.

Secrets are stored as hashes, so a copy of the database signs nobody in.
"""

import hashlib

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Token(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens", verbose_name=_("user"))
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(_("starts with"), max_length=12)
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    expires_at = models.DateTimeField(null=True, editable=False, help_text="Set for the tokens of embedded panels.")

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return f"{self.hint}…"


class Invitation(models.Model):
    """A one-time link that sets a user's password or, with no user, creates the first administrator."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation for {self.user or 'the first administrator'}"


class ExternalIdentity(models.Model):
    """Who a user is in the host's own system. Skills see it as `ctx.external_id`."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    external_id = models.CharField(_("external id"), max_length=255, unique=True)
    from_host = models.BooleanField(default=False, editable=False, help_text="The host's sign-in made this account.")

    class Meta:
        verbose_name = verbose_name_plural = _("identity in your own system")

    def __str__(self) -> str:
        return self.external_id


class UsedTicket(models.Model):
    """A host's sign-in token that has been used. It is kept until it would have expired anyway."""

    digest = models.CharField(primary_key=True, max_length=64)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.digest
