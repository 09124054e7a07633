"""One check a file, as `CHECK`. The file name is its id, and the docstring its reference entry."""
