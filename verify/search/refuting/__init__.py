"""The hunt for a point that breaks a bound. Rounded numbers lead, and the kernel confirms."""
