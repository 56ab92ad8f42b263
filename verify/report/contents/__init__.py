"""What a report says, as a document in no particular format."""
