"""What PHYRE's simulator can do beyond its benchmark: other goals, and other things to add than balls.

The envs use none of it. It serves scripts that were written for the official package.
"""
