"""What Meta-World does not say of its tasks: which site marks the goal, and how an image shows it."""

import re
from typing import Literal, NamedTuple


class Task(NamedTuple):
    """`benchmarks/metaworld_goals.py` gives the evidence for `goal`.

    Attributes:
        goal: How an agent in `pixels` mode knows the goal. It is `fixed` if it is the same in every
            episode, `implied` if it is at a fixed offset from `anchor`, `marked` if only the marker
            shows it, and `given` if the marker may be hidden, so that the observation must hold it.
        anchor: The body with which the goal moves from one episode to the next.
        marker: The site that is drawn at the goal.
        receptacle: The body to which the object must be brought. Masks label it as the goal.
    """

    goal: Literal["fixed", "implied", "marked", "given"]
    anchor: str | None = None
    marker: str | None = "goal"
    receptacle: str | None = None


TASKS = {
    "Assembly": Task("implied", "peg", "pegTop", receptacle="peg"),
    "Basketball": Task("implied", "basket_goal", receptacle="basket_goal"),
    "BinPicking": Task("fixed", marker=None, receptacle="bin_goal"),
    "BoxClose": Task("implied", "boxbody", receptacle="boxbody"),
    "ButtonPress": Task("implied", "box", marker=None),
    "ButtonPressTopdown": Task("implied", "box", marker=None),
    "ButtonPressTopdownWall": Task("implied", "box", marker=None),
    "ButtonPressWall": Task("implied", "box", marker=None),
    "CoffeeButton": Task("implied", "coffee_machine", "coffee_goal"),
    "CoffeePull": Task("given", marker="mug_goal"),
    "CoffeePush": Task("implied", "coffee_machine", "mug_goal"),
    "DialTurn": Task("implied", "dial"),
    "Disassemble": Task("implied", "peg", "pegTop"),
    "DoorClose": Task("implied", "door"),
    "DoorLock": Task("implied", "door", "goal_lock"),
    "DoorOpen": Task("implied", "door"),
    "DoorUnlock": Task("implied", "door", "goal_unlock"),
    "DrawerClose": Task("implied", "drawer"),
    "DrawerOpen": Task("implied", "drawer"),
    "FaucetClose": Task("implied", "faucetBase", "goal_close"),
    "FaucetOpen": Task("implied", "faucetBase", "goal_open"),
    "Hammer": Task("fixed", receptacle="box"),
    "HandInsert": Task("given"),
    "HandlePress": Task("implied", "box", "goalPress"),
    "HandlePressSide": Task("implied", "box", "goalPress"),
    "HandlePull": Task("implied", "box", "goalPull"),
    "HandlePullSide": Task("implied", "box", "goalPull"),
    "LeverPull": Task("implied", "lever"),
    "PegInsertSide": Task("implied", "box", receptacle="box"),
    "PegUnplugSide": Task("implied", "box"),
    "PickOutOfHole": Task("given"),
    "PickPlace": Task("marked"),
    "PickPlaceWall": Task("marked"),
    "PlateSlide": Task("implied", "puck_goal", receptacle="puck_goal"),
    "PlateSlideBack": Task("marked"),
    "PlateSlideBackSide": Task("marked"),
    "PlateSlideSide": Task("given", receptacle="puck_goal"),
    "Push": Task("marked"),
    "PushBack": Task("marked"),
    "PushWall": Task("given"),
    "Reach": Task("marked"),
    "ReachWall": Task("marked"),
    "ShelfPlace": Task("implied", "shelf", receptacle="shelf"),
    "Soccer": Task("implied", "goal_whole", receptacle="goal_whole"),
    "StickPull": Task("marked"),
    "StickPush": Task("marked"),
    "Sweep": Task("marked"),
    "SweepInto": Task("fixed"),
    "WindowClose": Task("implied", "window"),
    "WindowOpen": Task("implied", "window"),
}


def original_name(name: str) -> str:
    """`PickPlace` is Meta-World's `pick-place-v3`."""
    return "-".join([*re.findall("[A-Z][a-z]*", name), "v3"]).lower()
