"""Reading and writing files: video, images, signal logs, labels, tables and models."""
