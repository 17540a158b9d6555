"""Plane geometry: poses, warps and shapes."""
