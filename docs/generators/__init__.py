"""Scripts that write the pages of the manual that can be derived from the code."""
