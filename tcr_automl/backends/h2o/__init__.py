"""The only code that imports h2o: the server, the leaderboard, frames and registration."""
