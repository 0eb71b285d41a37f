"""Files through an instrument: jobs, resuming and result tables."""
