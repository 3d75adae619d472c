"""A door that runs by itself: from a camera's frames to one answer for each hand that is shown."""
