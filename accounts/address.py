"""The address at which people and outside systems reach this installation."""

from django.conf import settings


def public_url(path: str = "") -> str:
    last_served = settings.HOME / "address"
    default = last_served.read_text() if last_served.exists() else f"http://127.0.0.1:{settings.ENV.SKILLDESK_PORT}"
    return (settings.ENV.SKILLDESK_URL or default) + path


def save_served_url(url: str) -> None:
    """Note where `serve` listens, so that links printed by other commands lead there."""
    (settings.HOME / "address").write_text(url)
