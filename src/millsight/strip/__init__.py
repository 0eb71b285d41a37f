"""The strip gauge: frames in, millimetres off centre out."""
