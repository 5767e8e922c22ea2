"""The autopilot: a client of the server that keeps a fleet right, round after round."""
