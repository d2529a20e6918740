"""A first policy for a repository. What is certain is in force; what is likely is commented out."""
