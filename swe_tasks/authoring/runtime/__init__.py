"""Work out what a project needs in order to run."""
