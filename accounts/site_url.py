"""The address at which people and outside systems reach this installation."""

from django.conf import settings


def public_url(path: str = "") -> str:
    address_file = settings.HOME / "address"
    default = address_file.read_text() if address_file.exists() else f"http://127.0.0.1:{settings.ENV.SKILLDESK_PORT}"
    return (settings.ENV.SKILLDESK_URL or default) + path


def save_served_url(url: str) -> None:
    """Store where `serve` listens, so that links printed by other commands lead there."""
    (settings.HOME / "address").write_text(url)
