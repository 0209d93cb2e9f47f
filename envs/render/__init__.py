"""A CPU renderer for solids, meshes, cloth and water, with textures and shadows. It needs no GL."""
