"""A PHYRE task of your own, solved by search and then by an agent that has never seen it."""

import runners
from envs.phyre import Body, Task, outcomes, standard_actions

ball = Body(100, 110.5, radius=8, dynamic=True)
floor, shelf = Body.box(128, 2.5, 256, 5), Body.box(100, 100, 40, 5)
task = Task("shelf:0", [ball, floor, shelf], goal=(0, 1))  # the ball must come to touch the floor

actions = standard_actions(1000)
solutions = actions[outcomes(task, actions) == 1]
print(f"{len(solutions)} of 1,000 actions solve it, such as {solutions[0].round(2)}")

run = runners.evaluate("phyre/BallWithin-v0", "kde", env_kwargs={"tasks": task}, videos=1)
(episode,) = run.episodes
print(
    f"kde: {episode['outcome']} on attempt {episode['attempts']}; see {run.path / episode['video']}"
)
