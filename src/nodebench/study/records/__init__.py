"""What a study leaves in the store."""
