"""What a VM takes besides CPU and memory: datastore space, leases, PCI devices and NUMA nodes."""
