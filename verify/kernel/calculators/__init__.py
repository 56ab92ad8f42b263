"""Values computed outright. With no certificate to replay, a verdict trusts them by name."""
