"""Untrusted search: it chooses proof steps, and the kernel checks them."""
