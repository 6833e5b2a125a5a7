"""What the host and the harness exchange, and what they must agree on. Both import it."""
