"""Putting OpenNebula's VMs to Berth's scheduler."""
