"""What the server and stdio share: OpenEnv's frames, and the table of open episodes."""
