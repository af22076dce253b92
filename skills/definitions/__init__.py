"""What a skill is: its definition, schema, arguments, context and result. Nothing here uses the database."""
