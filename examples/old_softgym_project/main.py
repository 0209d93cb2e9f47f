"""Written for SoftGym, in a project with an `envs` folder of its own."""

import numpy as np

from envs.cloth_lift import ClothLiftEnv
from softgym.registered_env import SOFTGYM_ENVS, env_arg_dict
from softgym.utils.normalized_env import normalize
from softgym.utils.visualization import save_numpy_as_gif

env = normalize(
    SOFTGYM_ENVS["PourWater"](
        **env_arg_dict["PourWater"] | {"camera_width": 128, "camera_height": 128}
    )
)
env.reset()
frames = []
for _ in range(10):
    _, reward, done, info = env.step(
        env.action_space.sample(), record_continuous_video=True, img_size=128
    )
    frames += info["flex_env_recorded_frames"]
save_numpy_as_gif(np.array(frames), "pour.gif")

env = normalize(ClothLiftEnv("key_point", "picker", num_picker=1))
env.reset()
for action in [[0, -1, 0, -1]] + [[0, 1, 0, 1]] * 4:
    _, height, done, info = env.step(action)
print(f"The cloth is lifted by {height:.2f} m, at particle {info['held'][0]}")
