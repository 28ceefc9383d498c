"""What is known of the nodes apart from their edges: labels, features and node splits."""
