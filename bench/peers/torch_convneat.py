#!/usr/bin/env python3
"""A ConvNEAT network in PyTorch, with shared prefixes computed once and fused Adam: the peer for training speed.

usage: torch_convneat.py SHAPE.json [--threads N] [--batch 128] [--seconds 3]
Prints training images per second. SHAPE.json is what `evoconv inspect MODEL --shape` prints.
"""

import argparse
import json
import time

import torch
import torch.nn.functional as F


class PathNetwork(torch.nn.Module):
    def __init__(self, graph: dict):
        super().__init__()
        self.nodes = graph["nodes"]
        self.incoming = [[edge for edge in graph["edges"] if edge["to"] == i] for i in range(len(self.nodes))]
        self.weights = torch.nn.ParameterDict()
        for edge in graph["edges"]:
            outputs, height, width = self.nodes[edge["to"]]["shape"]
            sides = self.nodes[edge["from"]]["shape"][0], edge["kernel"]["y"], edge["kernel"]["x"]
            values = torch.randn(outputs, *sides) * (2 / (sides[0] * sides[1] * sides[2])) ** 0.5
            self.weights[f"w{edge['weights']}"] = values.flatten(1) if height * width == 1 else values
        for node in self.nodes:
            if node["bias"]:
                self.weights[self.bias_name(node)] = torch.zeros(node["shape"][0])

    @staticmethod
    def bias_name(node: dict) -> str:
        return f"b{node.get('shared_bias', node['id'])}"

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        values = [images]
        for node, edges in zip(self.nodes[1:], self.incoming[1:], strict=True):
            bias = self.weights[self.bias_name(node)] if node["bias"] else None
            total = None
            for edge in edges:
                source, weights = values[edge["from"]], self.weights[f"w{edge['weights']}"]
                is_dense = weights.dim() == 2
                part = F.linear(source.flatten(1), weights, bias) if is_dense else F.conv2d(source, weights, bias)
                total, bias = part if total is None else total + part, None
            values.append(total.relu_() if node["activation"]["leak"] == 0 else total)
        return values[-1]


def images_per_second(graph: dict, batch: int, seconds: float) -> float:
    network = PathNetwork(graph)
    optimiser = torch.optim.Adam(network.parameters(), 0.001, fused=True)
    images = torch.randn(batch, *graph["input"]["image"])
    labels = torch.randint(graph["nodes"][-1]["shape"][0], (batch,))

    def step() -> None:
        optimiser.zero_grad()
        F.cross_entropy(network(images), labels).backward()
        optimiser.step()

    for _ in range(3):
        step()
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        step()
        steps += 1
    return steps * batch / (time.perf_counter() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--seconds", type=float, default=3)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    with open(args.shape) as file:
        print(f"{images_per_second(json.load(file)['graph'], args.batch, args.seconds):.0f}")
