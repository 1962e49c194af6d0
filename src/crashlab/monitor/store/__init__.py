"""What the monitor keeps, in SQLite or PostgreSQL."""
