"""VNN-LIB 1.0 and 2.0: conditions on a network's inputs and outputs, whose meeting is sought."""
