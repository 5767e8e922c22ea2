"""A stand-in for OpenNebula, which no package index offers. It shares no code with Berth."""
