"""Finds inpatient falls in clinical notes. `detector` is the way in; `docs/note-model.md` is the model card."""
