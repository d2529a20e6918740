"""Runs checks on other machines: Celery hands out the jobs, and leases in Redis watch them."""
