"""Written for the official `phyre`: random actions on a few dev tasks, scored by its Evaluator."""

import phyre

_, dev, _ = phyre.get_fold("ball_within_template", 0)
tasks = dev[::40]
simulator = phyre.initialize_simulator(
    tasks, phyre.eval_setup_to_action_tier("ball_within_template")
)
evaluator = phyre.Evaluator(tasks)
for index in range(len(tasks)):
    for action in simulator.build_discrete_action_space(1000):
        if evaluator.get_attempts_for_task(index) == phyre.MAX_TEST_ATTEMPTS:
            break
        evaluator.maybe_log_attempt(
            index, simulator.simulate_action(index, action, need_images=False).status
        )
print("AUCCESS:", evaluator.get_auccess())
