"""Is selection from evidence safe on faults new to it, and what does recording cost?"""
