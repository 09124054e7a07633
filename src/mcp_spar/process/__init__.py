"""Child processes, and their clean-up if we are killed."""
