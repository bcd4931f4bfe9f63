"""What a backend hands over, and the protocols that it fulfils."""
