"""The parts of a body that can be retaken by name, as the endings of their chains' names."""

PARTS = {
    "upper body": ("Spine", "Neck", "Head", "Jaw", "Arm", "Wing"),
    "lower body": ("Leg",),  # with the hips
    "head": ("Neck", "Head", "Jaw"),
    "arms": ("Arm",),
    "left arm": ("LeftArm",),
    "right arm": ("RightArm",),
    "legs": ("Leg",),
    "wings": ("Wing",),
    "tail": ("Tail",),
}
