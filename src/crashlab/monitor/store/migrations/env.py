"""Run by Alembic, on the connection and inside the lock that `Database.open` holds."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True)
context.run_migrations()
