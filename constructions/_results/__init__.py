"""What each source states, in its order and in our words. Nothing here is a verdict."""
