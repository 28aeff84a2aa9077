"""Writes torch_values.json: what PyTorch computes for three small networks and three optimisers.

The file is stored so that the tests need no PyTorch. Run this again only to change the cases.
"""

import functools
import itertools
import json
import runpy
from pathlib import Path

import torch
import torch.nn.functional as F

IMAGES = 3


def node(role, shape, first_channel=0, bias=False, norm="none", leak=1.0, cap=3.4028234663852886e38):
    return dict(
        role=role, shape=shape, first_channel=first_channel, bias=bias, norm=norm, activation=dict(leak=leak, cap=cap)
    )


def extent(pair):
    return dict(y=pair[0], x=pair[1])


def conv(source, target, weights, kernel, padding=(0, 0), stride=(1, 1), groups=1):
    sizes = dict(kernel=extent(kernel), padding=extent(padding), stride=extent(stride))
    return {"from": source, "to": target, "weights": weights, "type": "convolution", "groups": groups, **sizes}


def pool(source, target, weights, kind, window=(1, 1), scaled=False):
    return {
        "from": source,
        "to": target,
        "weights": weights,
        "type": "pooling",
        "kind": kind,
        "window": extent(window),
        "scaled": scaled,
    }


def graph(image, padding, nodes, edges):
    standard = dict(image=image, padding=padding, mean=[0.5, 0.25][: image[0]], deviation=[0.25, 0.5][: image[0]])
    return dict(input=standard, nodes=[dict(entry, id=i) for i, entry in enumerate(nodes)], edges=edges)


# Shrinking, mixed and growing edges, a shared filter, and fractional pooling both ways.
MAPS = graph(
    [2, 5, 4],
    1,
    [
        node("input", [1, 7, 6]),
        node("input", [1, 7, 6], first_channel=1),
        node("hidden", [1, 4, 3], norm="after_activation", leak=0.125, cap=1.5),
        node("hidden", [1, 3, 5], norm="before_activation", leak=0.125, cap=1.5),
        node("hidden", [1, 4, 6], norm="after_activation", leak=0.125, cap=5.5),
        node("output", [1, 1, 1]),
        node("output", [1, 1, 1]),
    ],
    [
        conv(0, 2, 0, (4, 4)),
        conv(1, 2, 0, (4, 4)),
        conv(2, 3, 1, (2, 3), padding=(0, 2)),
        pool(1, 3, 2, "fractional_max", scaled=True),
        conv(3, 4, 3, (2, 2), padding=(1, 1)),
        pool(2, 4, 4, "fractional_max", scaled=True),
        conv(4, 5, 5, (4, 6)),
        conv(3, 6, 6, (3, 5)),
    ],
)

LAYERS = graph(
    [2, 9, 8],
    0,
    [
        node("input", [2, 9, 8]),
        node("hidden", [4, 9, 8]),
        node("hidden", [4, 4, 4], norm="before_activation", leak=0.0),
        node("hidden", [4, 4, 4], bias=True, leak=0.0),
        dict(node("hidden", [6, 2, 2], norm="before_activation"), activation=dict(leak=0.0, cap=99.0, knee=3.0)),
        node("hidden", [6, 1, 1]),
        node("output", [2, 1, 1], bias=True),
    ],
    [
        conv(0, 1, 0, (3, 3), padding=(1, 1)),
        pool(1, 2, 0, "max", (2, 2)),
        conv(2, 3, 1, (3, 3), padding=(1, 1), groups=4),
        {"from": 2, "to": 3, "weights": 0, "type": "identity"},
        conv(3, 4, 2, (3, 3), padding=(1, 1), stride=(2, 2), groups=2),
        pool(4, 5, 0, "average", (2, 2)),
        conv(5, 6, 3, (1, 1)),
    ],
)


# ConvNEAT's paths (a), (b, a) and (a, dense): a's filter and bias serve two nodes.
PATHS = graph(
    [1, 6, 5],
    0,
    [
        node("input", [1, 6, 5]),
        dict(node("hidden", [1, 5, 3], bias=True, leak=0.0), shared_bias=9),
        node("hidden", [1, 4, 5], bias=True, leak=0.0),
        dict(node("hidden", [1, 3, 3], bias=True, leak=0.0), shared_bias=9),
        node("hidden", [4, 1, 1], bias=True, leak=0.0),
        node("output", [2, 1, 1], bias=True),
    ],
    [
        conv(0, 1, 0, (2, 3)),
        conv(0, 2, 1, (3, 1)),
        conv(2, 3, 0, (2, 3)),
        conv(1, 4, 2, (5, 3)),
        conv(1, 5, 3, (5, 3)),
        conv(3, 5, 4, (3, 3)),
        conv(4, 5, 5, (1, 1)),
    ],
)


def short_random(*shape):
    """Values that are exact in binary and short in decimal."""
    return (torch.randn(*shape, dtype=torch.float64) * 32).round() / 64


def fractional_pool(x, axis, size):
    have = x.shape[axis]
    cuts = [i * max(have, size) // min(have, size) for i in range(min(have, size) + 1)]
    sizes = [end - begin for begin, end in itertools.pairwise(cuts)]
    if size > have:
        return x.repeat_interleave(torch.tensor(sizes), axis)
    return torch.cat([part.max(axis, keepdim=True).values for part in x.split(sizes, axis)], axis)


class Network:
    def __init__(self, description):
        self.graph, self.weights, self.statistics = description, {}, {}

    def weight(self, name, *shape):
        if name not in self.weights:
            values = short_random(*shape)
            self.weights[name] = (values.abs() + 0.5 if "variance" in name else values).requires_grad_()
        return self.weights[name]

    def edge(self, edge, x, shape):
        def pair(field):
            return edge[field]["y"], edge[field]["x"]

        if edge["type"] == "identity":
            return x
        if edge["type"] == "convolution":
            weights = self.weight(f"filter.{edge['weights']}", shape[0], x.shape[1] // edge["groups"], *pair("kernel"))
            return F.conv2d(x, weights, None, pair("stride"), pair("padding"), groups=edge["groups"])
        if edge["kind"] == "fractional_max":
            return fractional_pool(fractional_pool(x, 3, shape[2]), 2, shape[1]) * self.weight(
                f"pool_scale.{edge['weights']}", 1
            )
        return (F.max_pool2d if edge["kind"] == "max" else F.avg_pool2d)(x, pair("window"))

    def norm(self, entry, x, training):
        names = [f"norm_{kind}.{entry['id']}" for kind in ("mean", "variance", "scale", "shift")]
        mean, variance, scale, shift = (self.weight(name, x.shape[1]) for name in names)
        running = mean.detach().clone(), variance.detach().clone()
        if training:
            self.statistics.update(zip(names[:2], running, strict=True))
        return F.batch_norm(x, *running, scale, shift, training, momentum=1.0)

    def logits(self, pixels, training):
        standard = self.graph["input"]
        x = (pixels.double() / 255 - torch.tensor(standard["mean"])) / torch.tensor(standard["deviation"])
        x = F.pad(x.permute(0, 3, 1, 2), [standard["padding"]] * 4)
        values = []
        for entry in self.graph["nodes"]:
            channels = entry["shape"][0]
            if entry["role"] == "input":
                values.append(x.narrow(1, entry["first_channel"], channels))
                continue
            y = sum(
                self.edge(e, values[e["from"]], entry["shape"]) for e in self.graph["edges"] if e["to"] == entry["id"]
            )
            if entry["bias"]:
                y = y + self.weight(f"bias.{entry.get('shared_bias', entry['id'])}", channels).view(-1, 1, 1)
            if entry["norm"] == "before_activation":
                y = self.norm(entry, y, training)
            shape = entry["activation"]
            y = (F.hardswish(y) if shape.get("knee") == 3 else F.leaky_relu(y, shape["leak"])).clamp(max=shape["cap"])
            values.append(self.norm(entry, y, training) if entry["norm"] == "after_activation" else y)
        return torch.cat(
            [values[entry["id"]].flatten(1) for entry in self.graph["nodes"] if entry["role"] == "output"], 1
        )


def flat(tensor):
    return [round(value, 9) for value in tensor.flatten().tolist()]


def network_case(description):
    channels, height, width = description["input"]["image"]
    pixels = torch.randint(256, (IMAGES, height, width, channels))
    network = Network(description)
    logits = network.logits(pixels, training=True)
    logit_gradient = short_random(*logits.shape)
    logits.backward(logit_gradient)
    return dict(
        graph=description,
        pixels=flat(pixels),
        weights={name: flat(values) for name, values in network.weights.items()},
        training_logits=flat(logits),
        logit_gradient=flat(logit_gradient),
        gradient={name: flat(network.statistics.get(name, values.grad)) for name, values in network.weights.items()},
        inference_logits=flat(network.logits(pixels, training=False)),
    )


def optimiser_case():
    muon_step = runpy.run_path(str(Path(__file__).parents[2] / "bench/peers/torch_cnn.py"))["muon_step"]
    start, gradients = short_random(4, 1, 3, 3), [short_random(4, 1, 3, 3) for _ in range(3)]
    steppers = dict(
        nesterov=lambda w: torch.optim.SGD([w], 0.1, momentum=0.8, weight_decay=0.01, nesterov=True).step,
        adamw=lambda w: torch.optim.AdamW([w], 0.1, weight_decay=0.01).step,
        muon=lambda w: functools.partial(muon_step, [w], [torch.zeros_like(w)], 0.08),
    )
    case = dict(start=flat(start), gradients=[flat(gradient) for gradient in gradients])
    for name, make_step in steppers.items():
        weights = start.clone().requires_grad_()
        step = make_step(weights)
        for gradient in gradients:
            weights.grad = gradient.clone()
            step()
        case[name] = flat(weights)
    return case


if __name__ == "__main__":
    torch.manual_seed(0)
    values = dict(
        torch=torch.__version__,
        networks=[network_case(case) for case in (MAPS, LAYERS, PATHS)],
        optimisers=optimiser_case(),
    )
    Path(__file__).with_suffix(".json").write_text(json.dumps(values) + "\n")
