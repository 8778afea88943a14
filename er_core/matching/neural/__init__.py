"""What the neural matchers are made of. Importing this package does not import torch."""
