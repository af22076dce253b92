from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("skills", "0007_working_sets")]

    operations = [
        migrations.AddField(
            model_name="routingrecord",
            name="replaced",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Its user went on with another version of it."
            ),
        ),
    ]
