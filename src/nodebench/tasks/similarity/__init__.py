"""Finding the nodes that are most like a given one."""
