"""A CPU renderer for convex shapes, cloth and water, with shading and shadows. It needs no GL."""
