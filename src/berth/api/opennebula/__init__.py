"""The call that OpenNebula 6.8 and 6.10 make to an external scheduler."""
