"""Making a dataset's files: threads, resuming and shards. Nothing here knows what a record holds."""
