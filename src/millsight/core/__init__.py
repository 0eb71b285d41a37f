"""The few types that everything speaks, and the errors."""
