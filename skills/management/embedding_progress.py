"""Prepares the embedding model for a command, and prints its progress."""

from django.core.management.base import OutputWrapper

from skills.catalogue.snapshot import current_catalogue
from skills.routing.embeddings.provider import Embeddings, EmbeddingStatus, current_embeddings


def with_progress_output(
    model: Embeddings, stream: OutputWrapper, *, quiet: tuple[str, ...] = ("loading", "ready")
) -> Embeddings:
    def print_status(status: EmbeddingStatus) -> None:
        if status.state not in quiet:
            stream.write(str(status), style_func=str)
            stream.flush()

    model.on_status = print_status
    return model


def prepare_embeddings(stream: OutputWrapper, *, download: bool) -> None:
    model = with_progress_output(current_embeddings(), stream)
    if download or model.needs_no_download:
        model.prepare(list(current_catalogue().entries.values()))
