"""Every returned number of generated problems, against dense answers. See docs/honesty.md."""
