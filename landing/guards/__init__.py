"""What stops a landing before its checks."""
