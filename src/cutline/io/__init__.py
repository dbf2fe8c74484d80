"""Reading and writing: file formats, type inference, datasets and their engines."""
