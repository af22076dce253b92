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
class Declared:
    skills: dict[str, Definition] = field(default_factory=dict)
    domains: dict[str, DomainDefinition] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def report(self, problem: str) -> None:
        logger.error("%s", problem)
        self.problems.append(problem)


def load() -> Declared:
    """A broken file is reported and left out. Only two skills with one name stop everything."""
    declared = Declared()
    configs = [app for app in apps.get_app_configs() if app.name not in OWN_APPS and not app.name.startswith("django.")]
    for app in configs:
        if app.module and module_has_submodule(app.module, "skills"):
            _guarded(declared, Path(app.path, "skills.py"), partial(importlib.import_module, f"{app.name}.skills"))
    for path in sorted((settings.HOME / "skills").glob("[!.]*.py")):
        _guarded(declared, path, partial(_import_file, path))
    declared.skills = {name: handler.definition for name, handler in registry.handlers.items()}
    places = {name: handler.location for name, handler in registry.handlers.items()}
    for path in (Path(app.path, "skills.yaml") for app in configs):
        if path.exists():
            _guarded(declared, path, partial(_read_file, path, declared, places))
    return declared


def _guarded(declared: Declared, path: Path, load_file: Callable[[], object]) -> None:
    before = set(registry.handlers)
    try:
        load_file()
    except registry.DuplicateSkill:
        raise
    except (Exception, SystemExit) as error:
        # Handlers from the half that ran may need names from the half that didn't.
        for name in set(registry.handlers) - before:
            if registry.handlers[name].file == path.resolve():
                del registry.handlers[name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        declared.report(f"Skipped {place}: {type(error).__name__}: {error}")


def _import_file(path: Path) -> None:
    name = f"skilldesk_home_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _read_file(path: Path, declared: Declared, places: dict[str, str]) -> None:
    """An entry with no handler that names a Python skill adds to it, which keeps cases out of the code."""
    entries = read_entries(parsing.parse(parsing.decode(parsing.read_bytes(path))))
    skills = {}
    for name, fields in entries.skills.items():
        if name in places and (name not in registry.handlers or fields.keys() & HANDLER_FIELDS):
            raise registry.DuplicateSkill(name, places[name], str(path))
        base = declared.skills[name].compact() if name in places else {}
        skills[name] = parse_record(Definition, base | fields, name)
    domains = {name: parse_record(DomainDefinition, fields, name) for name, fields in entries.domains.items()}
    declared.skills |= skills
    declared.domains |= domains
    places |= dict.fromkeys(skills.keys() - places.keys(), str(path))
