"""What all models of scene graphs share: photos, entities, batches and submissions."""
