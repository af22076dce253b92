"""Runs under `skilldesk shell`, so that many commands share one start-up. It answers each JSON line with another."""

import io
import json
import os
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

with redirect_stdout(sys.stderr):
    execute_from_command_line(["skilldesk", "migrate", "-v0"])  # It loads the skills' code, which `shell` doesn't.

for line in sys.stdin:
    request, stdout, stderr, code = json.loads(line), io.StringIO(), io.StringIO(), 0
    with redirect_stdout(stdout), redirect_stderr(stderr), patch.dict(os.environ, request["env"]):
        try:
            if request["env"]:
                runpy.run_module(settings.SETTINGS_MODULE)
            else:
                execute_from_command_line(["skilldesk", *request["arguments"]])
        except SystemExit as error:
            code = error.code
        except ImproperlyConfigured as error:
            code = 1
            print(error, file=sys.stderr)
    print(json.dumps([code, stdout.getvalue(), stderr.getvalue()]), flush=True)
