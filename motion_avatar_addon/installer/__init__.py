"""Set Up: the libraries, then the models. It runs before they exist, on the standard library alone."""
