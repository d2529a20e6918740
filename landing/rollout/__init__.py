"""The lane's side of `deploy`."""
