import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import skills.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("skills", "0006_link_quoted_records"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ConversationOutcome",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField(db_index=True, help_text="When the conversation began.")),
                (
                    "traffic",
                    models.CharField(
                        choices=[("real", "Real"), ("staff", "Staff"), ("test", "Test"), ("sample", "Sample")],
                        max_length=10,
                    ),
                ),
                (
                    "domain",
                    models.CharField(blank=True, help_text="That of the last skill that it called.", max_length=150),
                ),
                (
                    "succeeded",
                    models.BooleanField(
                        default=False, help_text="Its last call succeeded, and nothing was asked since."
                    ),
                ),
                (
                    "abandoned",
                    models.BooleanField(default=False, help_text="It stands at an unanswered question or approval."),
                ),
                ("handed_off", models.BooleanField(default=False)),
                ("rated_down", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="SkillPair",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("conversations", models.PositiveIntegerField()),
                ("day", models.DateField(help_text="When the latest of them did.")),
            ],
        ),
        migrations.AddField(
            model_name="assistant",
            name="shares_email",
            field=models.BooleanField(
                default=False,
                help_text="It is always told their name, language and time zone. Only administrators can share more.",
                verbose_name="Tell the model the user's e-mail address",
            ),
        ),
        migrations.AddField(
            model_name="assistant",
            name="shares_external_id",
            field=models.BooleanField(default=False, verbose_name="Tell the model the user's id in your own system"),
        ),
        migrations.AddField(
            model_name="assistant",
            name="shares_groups",
            field=models.BooleanField(default=False, verbose_name="Tell the model the user's groups"),
        ),
        migrations.AddField(
            model_name="dailyturns",
            name="cached_tokens",
            field=models.PositiveBigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="carried",
            field=models.PositiveIntegerField(db_default=0, help_text="Those of `offered` for which it wasn't ranked."),
        ),
        migrations.AddField(
            model_name="routingrecord",
            name="cached_tokens",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="routingrecord",
            name="carried",
            field=skills.models.fields.OrderedJSONField(
                default=list, help_text="Those of `offered` that the message didn't point to."
            ),
        ),
        migrations.AddField(
            model_name="routingrecord",
            name="missed",
            field=skills.models.fields.OrderedJSONField(
                help_text="`{skill, after, searched}` for each chosen skill that the working set lacked, or null.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="routingrecord",
            index=models.Index(
                condition=models.Q(("missed__isnull", False)), fields=["-created_at"], name="missed_messages"
            ),
        ),
        migrations.AddField(
            model_name="conversationoutcome",
            name="scope",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="skills.scope"
            ),
        ),
        migrations.AddField(
            model_name="skillpair",
            name="other",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="skills.skill"),
        ),
        migrations.AddField(
            model_name="skillpair",
            name="skill",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="skills.skill"
            ),
        ),
        migrations.AddConstraint(
            model_name="skillpair",
            constraint=models.UniqueConstraint(fields=("skill", "other"), name="one_count_a_pair"),
        ),
    ]
