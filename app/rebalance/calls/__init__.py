"""The Python calls that the library and the client share. Nothing here does arithmetic."""
