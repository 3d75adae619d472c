"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "installation",
        sa.Column("salt", sa.LargeBinary, primary_key=True),
        sa.Column("features", sa.Text, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "galleries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", Name, nullable=False, unique=True),
        sa.Column("capture", sa.Text, nullable=False),
        sa.Column("method", sa.Text, nullable=False),
        sa.Column("bands", sa.JSON, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("solved_revision", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "users",
        sa.Column("gallery_id", sa.Text, sa.ForeignKey("galleries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("user_id", Name, primary_key=True),
        sa.Column("folded_id", sa.Text, nullable=False),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("tried_at", sa.Double, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
    op.create_table(
        "samples",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("gallery_id", sa.Text, nullable=False),
        sa.Column("user_id", Name, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["gallery_id", "user_id"], ["users.gallery_id", "users.user_id"], ondelete="CASCADE"),
        sa.Index("samples_by_user", "gallery_id", "user_id", "id"),
        sa.Index("samples_by_revision", "gallery_id", "revision"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "templates",
        sa.Column("sample_id", Serial, sa.ForeignKey("samples.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "weights",
        sa.Column("gallery_id", sa.Text, sa.ForeignKey("galleries.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "keys",
        sa.Column("id", Name, primary_key=True),
        sa.Column("digest", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("gallery_id", sa.Text, sa.ForeignKey("galleries.id", ondelete="CASCADE")),
        sa.Column("min_threshold", sa.Double),
        sa.Column("initial", sa.Boolean, nullable=False),
        sa.Column("revoked", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "misses",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("key_id", Name, sa.ForeignKey("keys.id", ondelete="CASCADE"), nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Index("misses_by_key", "key_id", "at"),
    )
    op.create_table(
        "audit",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("key_id", sa.Text),
        sa.Column("request_id", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("gallery", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("details", sa.JSON, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in ("samples", "templates", "weights"):  # encrypted bytes do not compress
            op.execute(f"ALTER TABLE {table} ALTER COLUMN sealed SET STORAGE EXTERNAL")
