"""OpenEnv's frames as JSON lines on standard input and output."""
