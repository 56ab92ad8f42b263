"""Rules that cut a problem into smaller ones, which any rule may then settle."""
