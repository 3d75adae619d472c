"""The tables. Every column named `sealed` is encrypted, and times are seconds since 1970."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

Serial = BigInteger().with_variant(Integer(), "sqlite")
Name = Text().with_variant(Text(collation="C"), "postgresql")  # sorts alike in both databases

# One row. `features` names the feature versions of the process that started last, which the galleries then follow.
installation = Table(
    "installation",
    metadata,
    Column("salt", LargeBinary, primary_key=True),
    Column("features", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

galleries = Table(
    "galleries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Name, nullable=False, unique=True),
    Column("capture", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("bands", JSON, nullable=False),
    Column("version", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("solved_revision", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), primary_key=True),
    Column("user_id", Name, primary_key=True),
    Column("folded_id", Text, nullable=False),
    Column("samples", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("tried_at", Double, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
)

samples = Table(
    "samples",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("gallery_id", Text, nullable=False),
    Column("user_id", Name, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    ForeignKeyConstraint(["gallery_id", "user_id"], ["users.gallery_id", "users.user_id"], ondelete="CASCADE"),
    Index("samples_by_user", "gallery_id", "user_id", "id"),
    Index("samples_by_revision", "gallery_id", "revision"),
    sqlite_autoincrement=True,
)

# A sample has templates of two versions only while its gallery is being rebuilt.
templates = Table(
    "templates",
    metadata,
    Column("sample_id", Serial, ForeignKey("samples.id", ondelete="CASCADE"), primary_key=True),
    Column("version", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

weights = Table(
    "weights",
    metadata,
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

# A revoked key keeps its row, so that a restart cannot bring back one that is still in the settings.
keys = Table(
    "keys",
    metadata,
    Column("id", Name, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE")),
    Column("min_threshold", Double),
    Column("initial", Boolean, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
)

misses = Table(
    "misses",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key_id", ForeignKey("keys.id", ondelete="CASCADE"), nullable=False),
    Column("at", Double, nullable=False),
    Index("misses_by_key", "key_id", "at"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("key_id", Text),
    Column("request_id", Text),
    Column("action", Text, nullable=False),
    Column("gallery", Text),
    Column("user_id", Text),
    Column("details", JSON, nullable=False),
)
