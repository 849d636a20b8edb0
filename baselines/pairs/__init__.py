"""What all models of image pairs share: their inputs, their training data and their answers."""
