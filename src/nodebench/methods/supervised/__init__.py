"""Methods that learn from the training labels, and give each label's chance for every node."""
