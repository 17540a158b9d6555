"""The comparison of a warped model with the scene: contour, inner edges, texture and colour."""
