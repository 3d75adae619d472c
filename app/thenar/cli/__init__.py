"""The `thenar` command."""
