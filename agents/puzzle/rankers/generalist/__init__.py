"""A ranker that learns from generated scenes alone, and from watching its attempts fail."""
