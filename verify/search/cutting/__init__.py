"""Plans for the rules that cut a problem into lemmas."""
