"""A stand-in for a model API on loopback. Each API is one module that fits `parts.Api`."""
