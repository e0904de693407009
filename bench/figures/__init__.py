"""The figures of the paper's slides, redrawn. docs/figures.md states their set-ups."""
