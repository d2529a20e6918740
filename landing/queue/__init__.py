"""Batching landings, finding who is to blame, and moving trunk."""
