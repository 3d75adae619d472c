"""What the service does: enrol, identify, verify, erase."""
