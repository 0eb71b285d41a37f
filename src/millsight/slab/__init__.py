"""The slab inspector: line-scan frames in, scarfing faults out."""
