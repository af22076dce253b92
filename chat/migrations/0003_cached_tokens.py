from django.db import migrations, models

import skills.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0002_erase_deleted_users_turns"),
    ]

    operations = [
        migrations.AddField(
            model_name="turn",
            name="cached_tokens",
            field=models.PositiveIntegerField(db_default=0, default=0, help_text="Of its input tokens."),
        ),
        migrations.AlterField(
            model_name="turn",
            name="rounds",
            field=skills.models.fields.OrderedJSONField(default=list, help_text="Its calls as a model is sent them."),
        ),
    ]
