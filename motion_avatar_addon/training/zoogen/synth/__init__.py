"""Procedural animal motion: tables of poses, rhythms and moves, played on any standard skeleton."""
