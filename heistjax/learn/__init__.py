"""Training teams wholly on the device."""
