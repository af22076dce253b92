"""Renames a field. Its column keeps its name, so the table isn't touched."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("skills", "0008_replaced_messages")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("call", "digest", "request_hash"),
                migrations.AlterField(
                    "call",
                    "request_hash",
                    models.CharField(
                        db_column="digest", help_text="Of the skill and its arguments, to find repeats.", max_length=32
                    ),
                ),
            ]
        )
    ]
