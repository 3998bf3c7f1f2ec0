"""What `evalsvc screen` does."""
