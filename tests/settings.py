"""The product's own settings, on a data folder of this test process's own."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("SKILLDESK_", "OPENAI_", "DATABASE_URL", "REDIS_URL"))]:
    del os.environ[name]
os.environ.update(SKILLDESK_HOME=tempfile.mkdtemp(), SKILLDESK_EMBEDDINGS="off", SKILLDESK_MESSAGE_RATE="9999/minute")
atexit.register(shutil.rmtree, os.environ["SKILLDESK_HOME"], ignore_errors=True)

from config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
