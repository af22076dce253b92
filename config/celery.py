"""The Celery application. Embedded, its tasks run on this process's thread pools."""

from celery import Celery

app = Celery("skilldesk")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
