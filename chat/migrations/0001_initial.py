import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import skills.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("skills", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "scope",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="skills.scope",
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                (
                    "domain",
                    models.CharField(
                        blank=True, help_text="If set, only this domain's skills are offered.", max_length=150
                    ),
                ),
                ("pinned", models.BooleanField(default=False)),
                ("unread", models.BooleanField(default=False)),
                ("handed_off_at", models.DateTimeField(db_index=True, null=True)),
                ("handoff_reason", models.CharField(blank=True, max_length=300)),
                (
                    "answer_by",
                    models.DateTimeField(db_index=True, help_text="When an unanswered hand-off ends.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seq", models.PositiveIntegerField()),
                ("type", models.CharField(max_length=30)),
                ("turn", models.UUIDField(null=True)),
                ("data", skills.models.fields.OrderedJSONField(default=dict)),
                (
                    "text",
                    models.TextField(blank=True, help_text="A message's text, in a column of its own to be searched."),
                ),
                ("client_id", models.CharField(blank=True, max_length=128)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="chat.conversation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="From when it may be claimed. Null: there is nothing to do.", null=True
                    ),
                ),
                ("held", models.BooleanField(default=False)),
                ("attempt", models.PositiveIntegerField(default=0)),
                ("losses", models.PositiveSmallIntegerField(default=0, help_text="Attempts whose lease ran out.")),
                (
                    "kind",
                    models.CharField(
                        choices=[("message", "Message"), ("report", "Report"), ("staff", "Staff")],
                        default="message",
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("finished", "Finished"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                            ("handed_off", "Handed Off"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "responder",
                    models.CharField(blank=True, choices=[("agent", "Agent"), ("direct", "Direct")], max_length=10),
                ),
                ("text", models.TextField(blank=True)),
                ("language", models.CharField(max_length=20)),
                ("time_zone", models.CharField(max_length=64)),
                (
                    "traffic",
                    models.CharField(
                        choices=[("real", "Real"), ("staff", "Staff"), ("test", "Test"), ("sample", "Sample")],
                        max_length=10,
                    ),
                ),
                (
                    "plan",
                    skills.models.fields.OrderedJSONField(
                        default=dict, help_text="What its responder has decided, so that it decides once."
                    ),
                ),
                (
                    "rounds",
                    skills.models.fields.OrderedJSONField(
                        default=list, help_text="Its calls as a model is sent them: see `chat.rounds`."
                    ),
                ),
                ("reply", models.TextField(blank=True)),
                (
                    "digest",
                    models.TextField(
                        blank=True, help_text="Its ids and amounts, for when it is too old to be sent whole."
                    ),
                ),
                (
                    "forgotten",
                    models.BooleanField(default=False, help_text="Left out of what later turns send to the model."),
                ),
                ("input_tokens", models.PositiveIntegerField(default=0)),
                ("output_tokens", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                (
                    "report_of",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="skills.call"
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="skills.scope"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["user", "-updated_at"], name="conversations_by_user"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("conversation", "seq"), name="events_are_numbered"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(
                condition=models.Q(("client_id", ""), _negated=True),
                fields=("conversation", "client_id"),
                name="sent_once",
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="turn_due"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["scope", "-started_at"], name="turns_in_order"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                condition=models.Q(("digest", ""), _negated=True),
                fields=["scope", "-started_at"],
                name="turns_with_facts",
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["scope", "state"], name="turns_by_state"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["running", "paused"])), fields=("scope",), name="one_active_turn"
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "finished"), models.Q(("outcome", ""), _negated=True)),
                    models.Q(models.Q(("state", "finished"), _negated=True), ("outcome", "")),
                    _connector="OR",
                ),
                name="finished_turns_have_an_outcome",
            ),
        ),
    ]
