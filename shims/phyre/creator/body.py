"""A body that a script is placing."""

from typing import Any, Self

from envs import phyre as ours
from envs.core.errors import check_choice
from envs.phyre import shapes
from phyre import _structs
from phyre._translation import body_struct
from phyre.creator import constants

_SETTINGS = ("angle", "left", "right", "top", "bottom", "center_x", "center_y", "color")


class Body:
    """Its sides and centre are those of the upright box around it. Each setter returns the body."""

    def __init__(
        self, body: ours.Body, object_type: str, phantom_vertices: shapes.Polygon | None = None
    ) -> None:
        self._body, self.dynamic = body, body.dynamic
        self.object_type, self.phantom_vertices = object_type, phantom_vertices
        self.color = "gray" if body.dynamic else "black"
        self._thrift_body = body_struct(body, constants.color_to_id(self.color))

    left = property(lambda self: self._body.bounds.left)
    right = property(lambda self: self._body.bounds.right)
    bottom = property(lambda self: self._body.bounds.bottom)
    top = property(lambda self: self._body.bounds.top)
    center_x = property(lambda self: self._body.bounds.center_x)
    center_y = property(lambda self: self._body.bounds.center_y)
    width = property(lambda self: self.right - self.left)
    height = property(lambda self: self.top - self.bottom)

    @property
    def description(self) -> str:
        if self.object_type in constants.WALL_TYPES:
            return self.object_type.replace("-", " ")
        return f"{self.color} {self.object_type}"

    def get_phantom_vertices(self) -> shapes.Polygon | None:
        return self.phantom_vertices

    def set(self, **attributes: Any) -> Self:
        """Calls the setters in a fixed order, with the angle first."""
        for name in attributes:
            check_choice("attribute of a body", name, _SETTINGS)
        for name in sorted(attributes, key=_SETTINGS.index):
            getattr(self, f"set_{name}")(attributes[name])
        return self

    def set_angle(self, angle: float) -> Self:
        """In degrees, counter-clockwise about the body's origin."""
        return self._become(self._body.placed(angle=shapes.radians(angle)))

    def set_left(self, new_value: float) -> Self:
        return self._become(self._body.placed(left=new_value))

    def set_right(self, new_value: float) -> Self:
        return self._become(self._body.placed(right=new_value))

    def set_bottom(self, new_value: float) -> Self:
        return self._become(self._body.placed(bottom=new_value))

    def set_top(self, new_value: float) -> Self:
        return self._become(self._body.placed(top=new_value))

    def set_center_x(self, x: float) -> Self:
        return self._become(self._body.placed(center_x=x))

    def set_center_y(self, y: float) -> Self:
        return self._become(self._body.placed(center_y=y))

    def set_center(self, x: float, y: float) -> Self:
        return self.set_center_x(x).set_center_y(y)

    def push(self, x: float, y: float) -> Self:
        """Moves it along its own axes, which turn with it."""
        [(across, up)] = shapes.turned([(x, y)], self._body.angle)
        return self._become(self._body.placed(left=self.left + across, bottom=self.bottom + up))

    def set_color(self, color: str) -> Self:
        codes = constants.DYNAMIC_COLOR_IDS if self.dynamic else constants.STATIC_COLOR_IDS
        what = f"colour of a {'dynamic' if self.dynamic else 'static'} body"
        check_choice(what, color, map(constants.color_to_name, sorted(codes)))
        self.color, self._thrift_body.color = color, constants.color_to_id(color)
        return self

    def set_object_type(self, object_type: str) -> Self:
        check_choice("object type", object_type, sorted(constants.ALL_OBJECT_TYPES))
        self.object_type = object_type
        return self

    def _become(self, body: ours.Body) -> Self:
        self._body, struct = body, self._thrift_body
        struct.position, struct.angle = _structs.Vector(body.x, body.y), body.angle
        return self
