"""Training the shipped networks and the score. See docs/training.md."""
