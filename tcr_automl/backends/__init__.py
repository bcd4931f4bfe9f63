"""Where the leader comes from, and where the winner is trained."""
