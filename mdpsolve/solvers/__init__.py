"""Model in, result out. Nothing here reads a file or prints."""
