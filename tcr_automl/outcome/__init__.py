"""All that a retrofit found, as one frozen value."""
