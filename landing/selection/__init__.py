"""Which tests run, and the audit of that."""
