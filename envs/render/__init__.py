"""A CPU renderer for scenes of convex shapes, with shading and shadows. It needs no GL."""
