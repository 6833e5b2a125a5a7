"""A task folder: its manifest, paths, patches, snapshot and evidence."""
