"""Mock catalogues, their contamination, and the loss of power that cleaning causes in them."""
