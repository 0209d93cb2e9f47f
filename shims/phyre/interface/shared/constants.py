"""The colour of what a player adds."""

from phyre._structs import Color

__all__ = ["USER_BODY_COLOR"]

USER_BODY_COLOR = Color.RED
