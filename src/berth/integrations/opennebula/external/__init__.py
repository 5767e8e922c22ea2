"""The external scheduler of OpenNebula 6.8 and 6.10."""
