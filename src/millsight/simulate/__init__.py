"""Models of a mill camera, a slab and a rolling stand."""
