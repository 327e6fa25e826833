"""The data, the trainer and the scores of the network that finds skeletons."""
