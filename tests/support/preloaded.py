"""The modules that `forking` imports before it forks. They must read no setting and open no event loop on import."""

import gc
import os
from importlib import import_module

MODULES = """
    channels.generic.websocket channels.routing charset_normalizer cryptography.fernet daphne.http_protocol
    daphne.ws_protocol dateutil.parser dj_database_url django.contrib.admin django.contrib.auth.hashers
    django.contrib.postgres.fields django.contrib.postgres.forms django.core.asgi
    django.db.backends.sqlite3.base django.db.migrations.executor django.template.defaulttags django.test
    django.core.management.commands.migrate
    django_stubs_ext filelock httpcore2 httpx2 jmespath jwt limits mcp.server.lowlevel numpy openai prometheus_client
    psycopg pygments.lexers pytest requests servestatic starlette.middleware.gzip starlette.responses
    twisted.internet.asyncioreactor twisted.internet.endpoints yaml
    config.cli config.environment skills tests.support.forking
"""

os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # So that a module that reads a setting fails here.
gc.disable()
for name in MODULES.split():
    import_module(name)
gc.freeze()
gc.enable()
