"""Alembic's entry point. The service runs it at every start, inside a transaction of its own."""

from alembic import context

from thenar.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, transactional_ddl=True)
context.run_migrations()
