"""Networks with one hidden ReLU layer, and their R-norm."""
