"""A path tracer for scenes of a plane and three shapes, matched to the Blender engine's pictures."""
