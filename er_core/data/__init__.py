"""Reading tables, the data set registry, the generator and validation."""
