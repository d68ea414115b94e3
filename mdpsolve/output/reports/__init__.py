"""What each command has to say, as data, as records and as a document."""
