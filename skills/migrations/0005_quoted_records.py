"""Proposals record which messages they quote."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("skills", "0004_domain_history")]

    operations = [
        migrations.AddField(
            model_name="auditaction",
            name="quoted_records",
            field=models.ManyToManyField(
                help_text="For a proposal with no `record`, the messages that it quotes.",
                related_name="+",
                to="skills.routingrecord",
            ),
        ),
    ]
