"""What is measured of a scene, whatever the library."""
