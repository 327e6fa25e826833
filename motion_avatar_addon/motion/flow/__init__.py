"""Flow matching on the autoencoder's latents: it draws motion from words, and around what is known."""
