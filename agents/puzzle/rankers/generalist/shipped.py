"""The trained network that comes with the package."""

import functools

import torch

from agents.checkpoints import PRETRAINED, Checkpoint
from agents.networks import load_weights, tensors_under
from agents.puzzle.rankers.generalist.network import FeedbackNetwork
from agents.tensors import WEIGHTS, load_arrays

PATH = PRETRAINED / "generalist"


@functools.cache
def shipped_network(device: torch.device) -> FeedbackNetwork:
    settings = Checkpoint(PATH).config["agent_kwargs"]
    with torch.random.fork_rng(devices=[]):  # only one episode of a run would draw these numbers
        network = FeedbackNetwork(settings["width"], settings["depth"], settings["pair_width"])
    load_weights(network, tensors_under("", load_arrays(PATH / WEIGHTS)), PATH)
    return network.to(device).eval()
