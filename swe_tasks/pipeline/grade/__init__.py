"""Grade models' patches against valid tasks."""
