"""The live service: cameras, PLC links and supervision."""
