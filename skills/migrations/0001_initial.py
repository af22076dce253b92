import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import skills.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Assistant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(default="Skilldesk", max_length=60, verbose_name="name")),
                (
                    "instructions",
                    models.TextField(
                        blank=True,
                        help_text="Sent to the model with every request: tone, policies, what to avoid.",
                        max_length=8000,
                        verbose_name="instructions",
                    ),
                ),
                (
                    "greeting",
                    models.TextField(
                        blank=True,
                        help_text="Shown in an empty conversation.",
                        max_length=1000,
                        verbose_name="greeting",
                    ),
                ),
                (
                    "starters",
                    models.TextField(
                        blank=True,
                        help_text="One on each line. Users send them with a click.",
                        max_length=2000,
                        verbose_name="starter prompts",
                    ),
                ),
                (
                    "contact",
                    models.TextField(
                        blank=True,
                        help_text="Shown to a user who asks for a person when none is there.",
                        max_length=1000,
                        verbose_name="contact text",
                    ),
                ),
            ],
            options={
                "verbose_name": "assistant",
                "verbose_name_plural": "assistant",
            },
        ),
        migrations.CreateModel(
            name="CatalogueVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token", models.UUIDField(default=uuid.uuid4)),
                (
                    "problems",
                    skills.models.fields.OrderedJSONField(
                        default=list, help_text="What could not be loaded at the last start."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Domain",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "baseline",
                    skills.models.fields.OrderedJSONField(
                        editable=False, help_text="What its source last said.", null=True
                    ),
                ),
                (
                    "clashes",
                    skills.models.fields.OrderedJSONField(
                        default=list, editable=False, help_text="Fields that both sides have changed."
                    ),
                ),
                ("name", models.CharField(max_length=150, unique=True, verbose_name="name")),
                ("title", skills.models.fields.OrderedJSONField(blank=True, default=str, verbose_name="title")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                ("groups", skills.models.fields.OrderedJSONField(blank=True, default=list, verbose_name="groups")),
            ],
            options={
                "verbose_name": "domain",
                "verbose_name_plural": "domains",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="A digest of the model and the text.",
                        max_length=32,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("vector", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="SavedAudit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.CharField(max_length=100, unique=True)),
                (
                    "findings",
                    skills.models.fields.OrderedJSONField(
                        help_text="Without users' messages, which must not outlive their conversations."
                    ),
                ),
                (
                    "counts",
                    skills.models.fields.OrderedJSONField(
                        help_text="That day's counts so far, so that use can be counted from this moment on."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Scope",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("state", skills.models.fields.OrderedJSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="AuditAction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=20)),
                ("arguments", skills.models.fields.OrderedJSONField()),
                ("reason", models.CharField(blank=True, max_length=500)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Proposed"),
                            ("applied", "Applied"),
                            ("undone", "Undone"),
                            ("rejected", "Rejected"),
                        ],
                        default="proposed",
                        max_length=10,
                    ),
                ),
                (
                    "before",
                    skills.models.fields.OrderedJSONField(
                        default=dict, help_text="The definitions that it replaced. Null for a skill that it added."
                    ),
                ),
                (
                    "revisions",
                    skills.models.fields.OrderedJSONField(
                        default=dict, help_text="The revisions that it left. It can be undone while they stand."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "decided_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "proposed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="DailyTurns",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                (
                    "domain",
                    models.CharField(blank=True, help_text="Blank for turns that no skill served.", max_length=150),
                ),
                (
                    "traffic",
                    models.CharField(
                        choices=[("real", "Real"), ("staff", "Staff"), ("test", "Test"), ("sample", "Sample")],
                        max_length=10,
                    ),
                ),
                ("turns", models.PositiveIntegerField(db_default=0)),
                ("served", models.PositiveIntegerField(db_default=0)),
                ("duration_ms", models.PositiveBigIntegerField(db_default=0)),
                ("tokens", models.PositiveBigIntegerField(db_default=0)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("day", "domain", "traffic"), name="one_turn_count_a_day")
                ],
            },
        ),
        migrations.CreateModel(
            name="Keep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.CharField(max_length=400, unique=True)),
                ("reason", models.CharField(max_length=500)),
                ("until", models.DateField()),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("number", models.PositiveIntegerField()),
                ("definition", skills.models.fields.OrderedJSONField()),
                ("reason", models.TextField(blank=True)),
                ("forced", models.BooleanField(default=False, help_text="Saved although it broke a passing case.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RoutingRecord",
            fields=[
                ("trace", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "traffic",
                    models.CharField(
                        choices=[("real", "Real"), ("staff", "Staff"), ("test", "Test"), ("sample", "Sample")],
                        max_length=10,
                    ),
                ),
                ("text", models.TextField()),
                ("mode", models.CharField(max_length=10)),
                ("ranking", skills.models.fields.OrderedJSONField(help_text="[name, score] pairs, best first.")),
                ("offered", skills.models.fields.OrderedJSONField(help_text="The names put before the responder.")),
                ("chosen", skills.models.fields.OrderedJSONField(default=list)),
                ("outcome", models.CharField(blank=True, max_length=20)),
                ("rating", models.SmallIntegerField(default=0)),
                (
                    "corrected_to",
                    models.CharField(
                        blank=True, help_text="The skill that its user picked, or a reviewer named.", max_length=128
                    ),
                ),
                ("reviewed", models.BooleanField(default=False)),
                (
                    "follow_up",
                    models.BooleanField(default=False, help_text="It means nothing without the message before it."),
                ),
                ("domain", models.CharField(blank=True, help_text="That of its first chosen skill.", max_length=150)),
                ("duration_ms", models.PositiveIntegerField(default=0)),
                ("tokens", models.PositiveIntegerField(default=0)),
                ("fault", models.TextField(blank=True, help_text="Why the model couldn't answer.")),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="skills.scope"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "baseline",
                    skills.models.fields.OrderedJSONField(
                        editable=False, help_text="What its source last said.", null=True
                    ),
                ),
                (
                    "clashes",
                    skills.models.fields.OrderedJSONField(
                        default=list, editable=False, help_text="Fields that both sides have changed."
                    ),
                ),
                ("name", models.CharField(max_length=128, unique=True, verbose_name="name")),
                ("description", models.TextField(verbose_name="description")),
                (
                    "kind",
                    models.CharField(
                        choices=[("python", "python"), ("flow", "flow"), ("text", "text"), ("draft", "draft")],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                (
                    "level",
                    models.CharField(
                        choices=[("atomic", "atomic"), ("business", "business"), ("process", "process")],
                        max_length=10,
                        verbose_name="level",
                    ),
                ),
                ("enabled", models.BooleanField(verbose_name="enabled")),
                ("trial", models.BooleanField(verbose_name="on trial")),
                (
                    "origin",
                    models.CharField(
                        blank=True, help_text="`code`, a source's name, or blank: an operator.", max_length=200
                    ),
                ),
                ("missing", models.BooleanField(default=False, help_text="Its source no longer has it.")),
                (
                    "open_findings",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="As of the last audit.", verbose_name="open findings"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(blank=True, null=True)),
                (
                    "domain",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="skills",
                        to="skills.domain",
                        verbose_name="domain",
                    ),
                ),
                (
                    "revision",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="skills.revision",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="revision",
            name="skill",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="revisions", to="skills.skill"
            ),
        ),
        migrations.CreateModel(
            name="DailyUsage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                (
                    "traffic",
                    models.CharField(
                        choices=[("real", "Real"), ("staff", "Staff"), ("test", "Test"), ("sample", "Sample")],
                        max_length=10,
                    ),
                ),
                ("offered", models.PositiveIntegerField(db_default=0)),
                ("chosen", models.PositiveIntegerField(db_default=0)),
                ("succeeded", models.PositiveIntegerField(db_default=0)),
                ("failed", models.PositiveIntegerField(db_default=0)),
                ("steps", models.PositiveIntegerField(db_default=0)),
                ("invalid", models.PositiveIntegerField(db_default=0, help_text="Failed for their arguments.")),
                ("repeated", models.PositiveIntegerField(db_default=0)),
                (
                    "broke",
                    models.PositiveIntegerField(
                        db_default=0, help_text="Calls and steps that failed in the skill itself."
                    ),
                ),
                ("slow", models.PositiveIntegerField(db_default=0)),
                ("cut", models.PositiveIntegerField(db_default=0, help_text="Results too large for the model.")),
                ("duration_ms", models.PositiveBigIntegerField(db_default=0)),
                (
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="usage", to="skills.skill"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Call",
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
                ("name", models.CharField(help_text="As it was asked for, even if no skill has it.", max_length=200)),
                ("arguments", skills.models.fields.OrderedJSONField(default=dict)),
                (
                    "digest",
                    models.CharField(help_text="Of the skill and its arguments, to find repeats.", max_length=32),
                ),
                ("is_write", models.BooleanField(default=False)),
                ("summary_only", models.BooleanField(default=False)),
                (
                    "hints",
                    skills.models.fields.OrderedJSONField(
                        default=dict,
                        help_text="From its entrance: `unparsed` arguments, `options`, `foreground`, `redone`.",
                    ),
                ),
                (
                    "entrance",
                    models.CharField(
                        choices=[
                            ("agent", "Agent"),
                            ("direct", "Direct"),
                            ("step", "Step"),
                            ("rest", "Rest"),
                            ("mcp", "Mcp"),
                            ("admin", "Admin"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "traffic",
                    models.CharField(
                        choices=[("real", "Real"), ("staff", "Staff"), ("test", "Test"), ("sample", "Sample")],
                        max_length=10,
                    ),
                ),
                ("language", models.CharField(max_length=20)),
                ("time_zone", models.CharField(max_length=64)),
                (
                    "trace",
                    models.UUIDField(db_index=True, help_text="Shared by the calls of one turn, whose id it is."),
                ),
                ("in_turn", models.BooleanField()),
                ("step", models.CharField(blank=True, max_length=64)),
                (
                    "fingerprint",
                    models.CharField(
                        blank=True, help_text="The handler and schema that it was let in under.", max_length=32
                    ),
                ),
                ("approved", models.BooleanField(default=False)),
                ("write_started", models.BooleanField(default=False)),
                (
                    "background",
                    models.BooleanField(default=False, help_text="It has left its turn, and runs under its own lease."),
                ),
                (
                    "waiting",
                    models.CharField(
                        blank=True,
                        choices=[("approval", "Approval"), ("input", "Input"), ("background", "Background")],
                        max_length=10,
                    ),
                ),
                (
                    "question",
                    skills.models.fields.OrderedJSONField(
                        default=dict, help_text="What the user is shown while it waits."
                    ),
                ),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "callback",
                    models.CharField(blank=True, help_text="The digest of its callback token.", max_length=64),
                ),
                ("result", skills.models.fields.OrderedJSONField(null=True)),
                (
                    "withheld",
                    skills.models.fields.OrderedJSONField(
                        help_text="The data of a `summary_only` skill, which only code may read.", null=True
                    ),
                ),
                ("status", models.CharField(blank=True, max_length=20)),
                ("code", models.CharField(blank=True, max_length=100)),
                ("slow", models.BooleanField(default=False)),
                ("cut", models.BooleanField(default=False, help_text="Its result is larger than a model is sent.")),
                ("duration_ms", models.PositiveIntegerField(default=0, help_text="Time spent running, without waits.")),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="skills.call",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="skills.revision",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="skills.scope"
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="calls",
                        to="skills.skill",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("skill", "number"), name="revisions_are_numbered"),
        ),
        migrations.AddConstraint(
            model_name="dailyusage",
            constraint=models.UniqueConstraint(fields=("day", "skill", "traffic"), name="one_count_a_day"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="call_due"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)), fields=["expires_at"], name="call_expiry"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(condition=models.Q(("finished_at__isnull", True)), fields=["user"], name="call_open"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["skill", "-created_at"], name="call_by_skill"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["status", "-created_at"], name="call_by_status"),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("finished_at__isnull", True), ("status", "")),
                    models.Q(("finished_at__isnull", False), ("waiting", ""), models.Q(("status", ""), _negated=True)),
                    _connector="OR",
                ),
                name="finished_calls_have_a_status_and_do_not_wait",
            ),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(("step", ""), _negated=True), fields=("parent", "step"), name="a_step_runs_once"
            ),
        ),
    ]
