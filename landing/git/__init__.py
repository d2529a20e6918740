"""Everything that the lane asks of git."""
