"""What a set-up step read and wrote, kept so that it need not run again."""
