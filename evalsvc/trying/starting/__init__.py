"""What `evalsvc init` does."""
