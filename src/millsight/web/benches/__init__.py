"""What the commissioning page works on: a live camera, or a recording."""
