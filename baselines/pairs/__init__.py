"""What all models of OVT share: their inputs, their training data and their answers."""
