"""Numbers, names and domains: from what users write to the kernel's exact objects."""
