"""Products, eigenpairs and factorisations of large sparse matrices."""
