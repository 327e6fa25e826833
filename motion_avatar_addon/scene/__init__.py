"""Reading and writing the Blender scene. Main thread only."""
