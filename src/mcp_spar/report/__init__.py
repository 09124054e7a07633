"""Reports: one module a format. Text from servers and clients is always shown as text."""
