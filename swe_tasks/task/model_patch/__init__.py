"""Read a model's patch as agents leave it. A task's own patches are read by `parse_patch`.

pieces.py          cuts the text into sections, without reading their changes
section_reader.py  reads the change of one section
last_hunk.py       finds where a section's last hunk ends, and restores what was stripped
trailing_text.py   tells notes from code
reader.py          decides what is left out, by harness/policy/leftovers.py
"""

from .reader import ModelPatch, read_model_patch

__all__ = ["ModelPatch", "read_model_patch"]
