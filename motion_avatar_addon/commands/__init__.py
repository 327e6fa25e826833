"""The groups of `motion-avatar` commands. Each imports bpy and torch only when it runs."""
