"""A trained model, its explanations, and its files."""
