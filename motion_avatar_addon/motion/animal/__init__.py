"""Motion for every body plan but the biped."""
