"""How steeply the target changes around each row."""
