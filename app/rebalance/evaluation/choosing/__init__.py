"""What trials decide: which method to use, and what it does to a model."""
