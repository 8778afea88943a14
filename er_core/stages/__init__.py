"""Stage outputs, stored under a key made of everything that can change them."""
