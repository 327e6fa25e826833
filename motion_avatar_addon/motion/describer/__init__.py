"""Motion in words: a network says what each moment shows, and geometry says which way it goes."""
