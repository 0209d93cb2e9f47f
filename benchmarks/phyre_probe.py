"""An ordinary `phyre` script. Run under the official package and under the shim, it must agree.

python phyre_probe.py REQUEST.json OUT.npz
"""

from __future__ import annotations

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

import phyre

FIRST_SECOND = slice(0, 4)  # frames at MOTION_STRIDE
MOTION_STRIDE = 20


def folds(seeds: list[int]) -> dict[str, Any]:
    return {
        f"fold/{setup}/{seed}/{split}": ids
        for setup in phyre.MAIN_EVAL_SETUPS
        for seed in seeds
        for split, ids in enumerate(phyre.get_fold(setup, seed))
    }


def scenes(task_ids: list[str]) -> dict[str, Any]:
    simulator = phyre.initialize_simulator(task_ids, "ball")
    results: dict[str, Any] = {}
    for index, task_id in enumerate(task_ids):
        objects = simulator.initial_featurized_objects[index]
        results[f"initial_raster/{task_id}"] = simulator.initial_scenes[index].astype(np.uint8)
        results[f"initial_features/{task_id}"] = objects.features
        results[f"names/{task_id}"] = objects.colors + objects.shapes
    return results


def attempts(tier: str, actions: dict[str, list[list[float]]]) -> dict[str, Any]:
    simulator: Any = phyre.initialize_simulator(list(actions), tier)
    evaluator = phyre.Evaluator(list(actions))
    results: dict[str, Any] = {}
    for index, (task_id, tried) in enumerate(actions.items()):
        statuses = [
            simulator.simulate_action(index, action, need_images=False, stable=True).status
            for action in tried
        ]
        results[f"status/{task_id}"] = statuses
        for status in statuses[: phyre.MAX_TEST_ATTEMPTS]:
            evaluator.maybe_log_attempt(index, status)
        valid = next(action for action, status in zip(tried, statuses) if not status.is_invalid())
        motion = simulator.simulate_action(
            index, valid, need_featurized_objects=True, stride=MOTION_STRIDE
        )
        features = motion.featurized_objects.features
        results[f"frames/{task_id}"] = len(motion.images)
        results[f"early_rasters/{task_id}"] = motion.images[FIRST_SECOND]
        results[f"features/{task_id}"] = features
        repainted = phyre.featurized_objects_vector_to_raster(features[-1])
        results[f"repainted/{task_id}"] = repainted.astype(np.uint8)
    metrics = evaluator.compute_all_metrics()
    results[f"metrics/{tier}"] = [
        *metrics["independent_solved_by"],
        *metrics["independent_solved_by_aucs"],
        *metrics["global_solved_by"].values(),
        metrics["total_attempts"],
        metrics["total_solved"],
        evaluator.get_aucess(10),
    ]
    results[f"sampled/{tier}"] = simulator.build_discrete_action_space(500)
    return results


def low_level(task_id: str) -> dict[str, Any]:
    task = phyre.loader.load_compiled_task_dict([task_id])[task_id]
    nothing = phyre.simulator.scene_if.UserInput()
    solved, occluded, images, objects = phyre.simulator.magic_ponies(
        task, nothing, stride=100, need_images=True, need_featurized_objects=True
    )
    return {
        "struct/labels": [task.taskId, task.tier, task.description, task.bodyId1, task.bodyId2],
        "struct/bodies": [
            (
                body.position.x,
                body.position.y,
                body.angle,
                body.color,
                body.bodyType,
                body.shapeType,
            )
            for body in task.scene.bodies
        ],
        "struct/verdict": [solved, occluded, *images.shape],
        "features/no_ball": objects,
        "image/banner": phyre.observations_to_uint8_rgb(np.eye(16, dtype=int) * 3, [(1, 9)], True),
    }


def eval_setups() -> dict[str, Any]:
    results: dict[str, Any] = {"setup/names": phyre.list_eval_setups()}
    for name, build in phyre.metrics.EVAL_SETUP_BUILDERS.items():
        if name.startswith("ball"):
            options = {"seed": 3, "dev_seed": 4, "train_share": 0.675} if "template" in name else {}
            results[f"setup/{name}"] = json.dumps(build(**options))
    return results


def beyond_the_benchmark(count: int) -> dict[str, Any]:
    """On the first task of each template that is in no fold. These have every kind of goal."""
    templates = phyre.loader.load_compiled_template_dict()
    tasks = [templates[name][min(templates[name])] for name in templates if "00200" <= name < "01"]
    every = [task for template in templates.values() for task in template.values()]
    content = b"".join(map(phyre.simulator.serialize, every[::20]))
    results: dict[str, Any] = {"struct/bytes": [len(every), hashlib.sha256(content).hexdigest()]}
    for tier in ("ball", "ramp"):
        simulator: Any = phyre.ActionSimulator(tasks, tier)
        actions = simulator.build_discrete_action_space(count)
        for index, task in enumerate(tasks):
            results[f"other_{tier}/{task.taskId}"] = [
                simulator.simulate_action(index, action, need_images=False).status
                for action in actions
            ]
            results[f"initial_raster/{task.taskId}"] = simulator.initial_scenes[index]
    three_balls = (None, None, [(60, 235, 9), (130, 230, 20), (200, 240, 5)])
    for task, action in zip(tasks, actions * len(tasks)):
        ramp = simulator._action_mapper.action_to_user_input(action)[0]
        for name, added in (("ramp", ramp), ("balls", three_balls)):
            run = phyre.simulator.simulate_task_with_input(task, added, stride=30)
            first, early = run.sceneList[0], run.sceneList[:2][-1]
            results[f"other_run/{task.taskId}/{name}"] = json.dumps(
                [run.isSolution, run.stepsSimulated, run.solvedStateList, first.user_input_status]
            )
            raster = phyre.simulator.scene_to_raster(early).astype(np.uint8)
            results[f"other_raster/{task.taskId}/{name}"] = raster
    return results


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_text())
    results = {**folds(request["folds"]), **scenes(request["scenes"]), **low_level("00004:139")}
    results.update({**eval_setups(), **beyond_the_benchmark(request["other_actions"])})
    for tier, actions in request["actions"].items():
        results.update(attempts(tier, actions))
    np.savez_compressed(sys.argv[2], **results)


if __name__ == "__main__":
    main()
