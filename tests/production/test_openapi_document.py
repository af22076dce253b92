import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
REAL_OBJECT = """
[[operations]]
include-path-regex = "^/api/v1/%s/"
exclude-method = "DELETE"
parameters = { "path.%s" = "%s" }
"""


def test_schemathesis_finds_no_server_error_and_no_mismatch(installation, tmp_path):
    admin = installation.serve(SKILLDESK_MESSAGE_RATE="100000/minute").person("admin", "admin")
    waiting = admin.say("Return order ORD-1003 because it is too small")
    ids = {"conversations": admin.conversation, "turns": waiting[-1]["turn"], "calls": admin.call("list_todos")["id"]}
    real = [(kind, "id", value) for kind, value in ids.items()] + [("skills", "name", "query_inventory")]
    settings = "".join(REAL_OBJECT % one for one in real)
    (tmp_path / "schemathesis.toml").write_text(settings)
    options = (
        f"--checks {CHECKS} --phases coverage,fuzzing --max-examples 10 --seed 1 --generation-database none".split()
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{installation.url}/api/v1/schema/", *options]
    command += ["--header", f"Authorization: {admin.headers['Authorization']}", "--suppress-health-check", "all"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Traceback" not in installation.log, installation.log
