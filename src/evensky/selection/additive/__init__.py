"""The default selection model: smooth curves and pairwise terms, each as flexible as the data support."""
