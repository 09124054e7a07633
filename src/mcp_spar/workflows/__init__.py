"""What each command does, as a plain function that neither parses arguments nor prints."""
