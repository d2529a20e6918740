"""Reading tests and runner settings out of commits, without running them."""
