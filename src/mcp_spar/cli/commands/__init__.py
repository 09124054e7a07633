"""One command a file, as `command`. They parse options and print; the logic lives below."""
