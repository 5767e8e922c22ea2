"""The scheduler driver of OpenNebula 7."""
