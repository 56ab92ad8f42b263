"""The built-in suite: one file per result, written with the public names of `verify`."""
