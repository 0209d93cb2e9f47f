"""An env's variations, each made when it is first asked for."""

from collections.abc import Callable, Sequence
from typing import Any


class Variations(Sequence[Any]):
    def __init__(self, count: int, make: Callable[[int], Any]) -> None:
        self._count, self._make, self._made = count, make, dict[int, Any]()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._count)[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if chosen not in self._made:
            self._made[chosen] = self._make(chosen)
        return self._made[chosen]

    def __setitem__(self, index: int, value: Any) -> None:
        self._made[range(self._count)[index]] = value
