"""The release as the agent's checkout: capturing its edits, and undoing what does not land."""
