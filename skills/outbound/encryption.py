"""Encrypts secrets at rest, under a key made from the installation's secret key."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from skills.definitions.results import Code, pipeline_error


def _cipher() -> Fernet:
    # Stored secrets were encrypted with this salt, so it must never change.
    return Fernet(urlsafe_b64encode(salted_hmac("skills.sealing", "key", algorithm="sha256").digest()))


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(encrypted: str) -> str:
    """Decrypt a stored secret. Raises SkillError if it was encrypted with another key."""
    try:
        return _cipher().decrypt(encrypted).decode()
    except InvalidToken:
        message = _("A stored secret can't be read, because SKILLDESK_SECRET_KEY has changed. Enter it again.")
        raise pipeline_error(Code.FORBIDDEN, message) from None
