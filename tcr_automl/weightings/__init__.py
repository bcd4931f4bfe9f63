"""One file per way to weight training rows."""
