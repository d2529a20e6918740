"""What the lane can be asked to do. Every door calls these functions."""
