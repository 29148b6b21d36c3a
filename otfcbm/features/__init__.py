"""From photos and texts to cached features and labels, for training and evaluation alike."""
