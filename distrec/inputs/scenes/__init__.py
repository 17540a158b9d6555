"""Finding scenes and reading them."""
