"""The search for proofs on whole lines, at ties and of identities."""
