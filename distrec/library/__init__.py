"""What is understood of the models before any scene is seen: their cues, symmetries and twins."""
