"""Plan to picture to Mesh: SDXL, a background remover and TripoSR. Importing this loads none of them."""
