"""Renames a field. Its column keeps its name, so the table isn't touched."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("chat", "0003_cached_tokens")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("turn", "turns_with_facts"),
                migrations.RenameField("turn", "digest", "summary"),
                migrations.AlterField(
                    "turn",
                    "summary",
                    models.TextField(
                        blank=True,
                        db_column="digest",
                        help_text="Its ids and amounts, for when it is too old to be sent whole.",
                    ),
                ),
                migrations.AddIndex(
                    "turn",
                    models.Index(
                        condition=~models.Q(summary=""), fields=["scope", "-started_at"], name="turns_with_facts"
                    ),
                ),
            ]
        )
    ]
