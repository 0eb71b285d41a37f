"""The simulated mill of `millsight serve --demo`."""
