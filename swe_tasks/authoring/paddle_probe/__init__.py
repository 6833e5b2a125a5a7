"""Find the next tasks: call a wheel's operators with zero-size tensors, and judge what they do."""
