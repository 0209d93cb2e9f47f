"""What is installed: the envs, the agents and the shipped checkpoints."""

import gymnasium

from agents.checkpoints import shipped
from agents.registry import AGENTS
from runners.reporting.terminal import show_table


def show_catalog(only: str | None) -> None:
    ours = [
        name
        for name, spec in gymnasium.registry.items()
        if str(spec.entry_point).startswith("envs.")
    ]
    if only in (None, "envs"):
        rows = [(e, " ".join(name for name in AGENTS if AGENTS[name].suits(e))) for e in ours]
        caption = (
            "Envs, for --env. Any other Gymnasium id works too, and so does your own module:Id. "
            "The metaworld/ envs need the extra physzoo[metaworld]."
        )
        show_table(caption, ("Env", "Agents that suit it"), rows)
    if only in (None, "agents"):
        rows = [(name, entry.summary) for name, entry in AGENTS.items()]
        show_table(
            "Agents, for --agent. Name an agent of your own as module:Class.",
            ("Agent", "What it does"),
            rows,
        )
    if only in (None, "checkpoints"):
        offers = [
            (agent, env, " ".join(map(str, folds))) for (agent, env), folds in shipped().items()
        ]
        show_table("Shipped checkpoints, for --pretrained.", ("Agent", "Env", "Folds"), offers)
