"""Runs a flow. Its whole state is its child calls, so it goes on from them after a wait or a crash."""

from copy import copy
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from jmespath.exceptions import JMESPathError

from skills.catalogue.snapshot import Catalogue
from skills.definitions import arguments, flow_check, flow_plan
from skills.definitions.definition import Step
from skills.definitions.results import Code, Result, SkillError, Status, pipeline_error
from skills.execution import call_state, flow_results, questions
from skills.execution.binding import with_bound
from skills.execution.call_state import Wait
from skills.execution.handlers import HandlerRun
from skills.jobs.threads import ThreadGroup
from skills.models import Call, Reason


def run_flow(execution: HandlerRun, skills: Catalogue) -> Result | Wait:
    return _Run(execution, skills).run()


class _Run:
    def __init__(self, execution: HandlerRun, skills: Catalogue) -> None:
        self.execution, self.skills = execution, skills
        self.call, self.definition, self.lease = execution.call, execution.definition, execution.lease
        self.steps = self.definition.flow or []
        self.waits_for = flow_check.flow_dependencies(self.definition, skills.definition)
        self.calls = {child.step: child for child in self.call.children.order_by("created_at")}
        self.skipped: set[str] = set()
        self.halt: Result | Wait | None = None

    def run(self) -> Result | Wait:
        if not self.call.is_write and self._must_ask():
            return Wait(
                Reason.APPROVAL, questions.approval(self.definition, self.call.arguments, self.call.language, "")
            )
        with ThreadGroup() as group:
            for child in list(self.calls.values()):
                if child.runnable:
                    group.start(self._advance, child)
            while True:
                # Ready first, failed second: a step that fails in between must not count as settled unnoticed.
                while not self.halt and (step := self._next_ready()) and not self._failed():
                    if started := self._start(step):
                        group.start(self._advance, started)
                if not group.wait_for_one():
                    return self._outcome()

    def _advance(self, child: Call) -> None:
        """On a copy, so that the loop above sees a step's result only once it is stored."""
        self.calls[child.step] = self.execution.advance(copy(child), self.lease)

    def _next_ready(self) -> Step | None:
        settled = self.skipped | {step for step, child in self.calls.items() if child.finished}
        waiting = (step for step in self.steps if step.id not in self.calls and step.id not in self.skipped)
        return next((step for step in waiting if self.waits_for[step.id] <= settled), None)

    def _failed(self) -> Call | None:
        for step in self.steps:
            child = self.calls.get(step.id)
            if child and child.finished and child.status != Status.SUCCESS and not step.optional:
                return child
        return None

    def _names(self) -> dict[str, Any]:
        results = {step: child.whole_outcome for step, child in self.calls.items() if child.finished}
        given = arguments.with_defaults(self.call.arguments, self.definition.parameters)
        return results | {flow_plan.INPUT: with_bound(self.definition, given, self.call.user)}

    def _start(self, step: Step) -> Call | None:
        try:
            if not flow_plan.condition_holds(step.condition, self._names()):
                self.skipped.add(step.id)
                return None
            values = flow_plan.arguments_for(step, self._names())
            if self._must_ask() and self._needs_approval(step):
                self.halt = self._ask(step, values)
                return None
        except (JMESPathError, TypeError) as error:
            message = _("Step %(step)s couldn't be worked out: %(cause)s") % {"step": step.id, "cause": error}
            self.halt = pipeline_error(Code.INVALID_ARGUMENTS, message).result()
            return None
        except SkillError as error:
            self.halt = replace(error.result(), data=None)
            return None
        with self.lease.atomic():
            self.call.save(update_fields=call_state.SETTLED_BY_PIPELINE)
            child = call_state.open_call(
                step.skill, values, call_state.Caller.inside(self.call), self.skills, step=step.id
            )
        self.calls[step.id] = child
        return child

    def _must_ask(self) -> bool:
        return self.definition.approval and not self.call.covered

    def _needs_approval(self, step: Step) -> bool:
        entry = self.skills.find(step.skill)
        return bool(entry and (self.skills.writes(entry) or entry.definition.approval))

    def _ask(self, step: Step, values: dict[str, Any]) -> Wait:
        """One question for the whole flow: in the first write's own words, with the writes that it covers."""
        language, first = self.call.language, self.skills.definition(step.skill)
        assert first is not None
        values = arguments.coerce(values, first.parameters)
        if faults := arguments.validation_errors(values, first.parameters):
            raise pipeline_error(Code.INVALID_ARGUMENTS, arguments.errors_as_sentence(faults))
        wording = questions.confirm_wording(HandlerRun(self.call, first, self.lease, self.execution.advance), values)
        covered = [
            self.skills.find(later.skill)
            for later in self.steps[self.steps.index(step) :]
            if self._needs_approval(later)
        ]
        question = questions.approval(self.definition, self.call.arguments, language, wording)
        return Wait(Reason.APPROVAL, question | {"steps": [entry.title(language) for entry in covered if entry]})

    def _outcome(self) -> Result | Wait:
        failed = self._failed()
        cause = flow_results.first_cause(failed) if failed else self.halt
        if isinstance(cause, Result):
            unreached = dict.fromkeys(step.id for step in self.steps)
            return flow_results.interrupted_flow(replace(cause, data=unreached), list(self.calls.values()))
        if waiting := [child for child in self.calls.values() if child.waiting]:
            return Wait(Reason(waiting[0].waiting), steps=tuple(child.pk for child in waiting))
        if cause:
            return cause
        if len(self.calls) + len(self.skipped) < len(self.steps):
            raise RuntimeError("Steps wait for each other: a skill in this flow has become a write.")
        return flow_results.completed_flow(self.steps, self.calls)
