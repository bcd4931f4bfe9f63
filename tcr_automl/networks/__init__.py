"""Small networks on bounded inputs, which err in other places than trees do."""
