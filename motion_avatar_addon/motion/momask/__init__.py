"""MoMask (Guo et al., CVPR 2024), in its published configuration and in our small one."""
