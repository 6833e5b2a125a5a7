"""Tasks as models and other harnesses get them: checkouts, images and datasets."""
