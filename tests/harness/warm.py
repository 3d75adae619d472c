"""What every command would import and load, done once in the process from which they are forked."""

from typing import get_args

import alembic.command  # noqa: F401
import psycopg  # noqa: F401

import thenar.api.server
import thenar.cli.main  # noqa: F401
from tests.harness.quick_keys import derive_keys_quickly
from thenar.features.methods import MethodName, load_method
from thenar.imaging.acquisition import warm_up
from thenar.matching.search.shortlist import basis_of_one_band

for name in get_args(MethodName):
    load_method(name, None)
basis_of_one_band()
warm_up()
derive_keys_quickly()
