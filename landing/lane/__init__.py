"""What every feature is handed."""
