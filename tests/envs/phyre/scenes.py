"""Random scenes that are in no fold."""

import numpy as np

from envs.phyre import Body, Task

_CUP = [
    [(12, 2), (-12, 2), (-12, -2), (12, -2)],
    [(-12, -2), (-9, -2), (-13, 22), (-16, 22)],
    [(9, -2), (12, -2), (16, 22), (13, 22)],
]


def random_task(seed):
    """Bodies in separate cells of a grid, over a bar on the floor."""
    random = np.random.default_rng(seed)
    bodies = []
    for index, cell in enumerate(random.permutation(16)[: random.integers(3, 9)]):
        x, y = 38 + 60 * (cell % 4) + random.uniform(-2, 2), 40 + 58 * (cell // 4)
        dynamic, angle = bool(index == 0 or random.random() < 0.5), random.uniform(-3, 3)
        size = random.uniform(4, 24)
        choices = [
            Body(x, y, dynamic, radius=size),
            Body.box(x, y, 2 * size, 5, angle=angle * random.integers(2), dynamic=dynamic),
            Body(x, y, dynamic, angle, polygons=[[(-size, -6), (size, -6), (3, size)]]),
            Body(x, y, dynamic, angle, polygons=_CUP),
        ]
        bodies.append(choices[random.choice(4, p=[0.4, 0.3, 0.15, 0.15])])
    bodies.append(Body.box(random.uniform(60, 200), 2.5, random.uniform(60, 256), 5))
    return Task(f"random:{seed}", bodies, (0, int(random.choice([1, len(bodies) - 1]))))
