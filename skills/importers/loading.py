"""Finds the skills that code declares: each app's `skills` module and `skills.yaml`, and the data folder's files."""

import importlib
import importlib.util
import logging
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.utils.module_loading import module_has_submodule

from skills.definitions import registry
from skills.definitions.definition import HANDLER_FIELDS, Definition, DomainDefinition, parse_record
from skills.importers import parsing
from skills.importers.catalogue_file import read_entries

logger = logging.getLogger(__name__)

OWN_APPS = ("accounts", "chat", "skills")


@dataclass
class DeclaredSkills:
    skills: dict[str, Definition] = field(default_factory=dict)
    domains: dict[str, DomainDefinition] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def report(self, problem: str) -> None:
        logger.error("%s", problem)
        self.problems.append(problem)


def load_declared_skills() -> DeclaredSkills:
    """Load every declared skill. A broken file is reported and skipped, but two skills with one name are an error."""
    declared = DeclaredSkills()
    configs = [app for app in apps.get_app_configs() if app.name not in OWN_APPS and not app.name.startswith("django.")]
    for app in configs:
        if app.module and module_has_submodule(app.module, "skills"):
            _load_or_report(
                declared, Path(app.path, "skills.py"), partial(importlib.import_module, f"{app.name}.skills")
            )
    for path in sorted((settings.HOME / "skills").glob("[!.]*.py")):
        _load_or_report(declared, path, partial(_import_file, path))
    declared.skills = {name: handler.definition for name, handler in registry.handlers.items()}
    locations = {name: handler.location for name, handler in registry.handlers.items()}
    for path in (Path(app.path, "skills.yaml") for app in configs):
        if path.exists():
            _load_or_report(declared, path, partial(_read_yaml_file, path, declared, locations))
    return declared


def _load_or_report(declared: DeclaredSkills, path: Path, load_file: Callable[[], object]) -> None:
    before = set(registry.handlers)
    try:
        load_file()
    except registry.DuplicateSkill:
        raise
    except (Exception, SystemExit) as error:
        # Drop the handlers that the file did register, since they may need names that it never defined.
        for name in set(registry.handlers) - before:
            if registry.handlers[name].file == path.resolve():
                del registry.handlers[name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        location = f"{path}, line {lines[-1]}" if lines else path
        declared.report(f"Skipped {location}: {type(error).__name__}: {error}")


def _import_file(path: Path) -> None:
    name = f"skilldesk_home_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _read_yaml_file(path: Path, declared: DeclaredSkills, locations: dict[str, str]) -> None:
    """Read an app's `skills.yaml`. An entry without a handler may add to a Python skill, for example its cases."""
    entries = read_entries(parsing.parse_json_or_yaml(parsing.decode(parsing.read_bytes(path))))
    skills = {}
    for name, fields in entries.skills.items():
        if name in locations and (name not in registry.handlers or fields.keys() & HANDLER_FIELDS):
            raise registry.DuplicateSkill(name, locations[name], str(path))
        base = declared.skills[name].compact() if name in locations else {}
        skills[name] = parse_record(Definition, base | fields, name)
    domains = {name: parse_record(DomainDefinition, fields, name) for name, fields in entries.domains.items()}
    declared.skills |= skills
    declared.domains |= domains
    locations |= dict.fromkeys(skills.keys() - locations.keys(), str(path))
