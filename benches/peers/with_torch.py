"""The networks in eager PyTorch, f32, with its fused Adam. `--device cuda` prints their times on a GPU."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

import torch
from timing import (
    DENSE_BATCH,
    DENSE_SIZES,
    KS_POINTS,
    LATENT,
    PLUS_BATCH,
    RADIUS,
    RECONSTRUCTION_WEIGHT,
    TRAINING_STEPS,
    WIDTH,
    Workload,
    fastest,
    rollout_steps,
    serve,
)
from torch import Tensor, nn

Map = Callable[[Tensor], Tensor]

parser = argparse.ArgumentParser()
parser.add_argument("--device")
DEVICE = parser.parse_args().device
torch.set_default_device(DEVICE)


def perceptron(widths: list[int], activation: Callable[[], nn.Module]) -> nn.Sequential:
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), activation())]
    return nn.Sequential(*layers[:-1])


def workloads(
    name: str,
    parameters: Iterable[nn.Parameter],
    loss: Callable[[], Tensor],
    make_step: Callable[[], Map],
    states: Tensor,
    steps: int,
) -> Iterator[Workload]:
    adam = torch.optim.Adam(parameters, 1e-6, fused=True)

    def train() -> None:
        for _ in range(TRAINING_STEPS):
            adam.zero_grad()
            value = loss()
            value.backward()
            adam.step()
        value.item()

    @torch.inference_mode()
    def roll(batch: int) -> None:
        step, frames = make_step(), [states[:batch]]
        for _ in range(steps):
            frames.append(step(frames[-1]))
        frames[-1].cpu()

    yield f"train/{name}", TRAINING_STEPS, train
    for batch in (1, 100):
        yield f"rollout/{name}/batch-{batch}", steps, partial(roll, batch)


def dense(m: int, latent: int) -> Iterator[Workload]:
    encode, decode = (perceptron([a, 10 * m, 10 * m, b], nn.ReLU) for a, b in [(m, latent), (latent, m)])
    operator = nn.Linear(latent, latent, bias=False)
    network = nn.Sequential(encode, operator, decode)
    x, y = torch.randn(2, DENSE_BATCH, m)

    def loss() -> Tensor:
        z = encode(x)
        return (decode(operator(z)) - y).square().mean() + (decode(z) - x).square().mean()

    return workloads(f"dense-{m}", network.parameters(), loss, lambda: network, x, rollout_steps(m))


def plus() -> Iterator[Workload]:
    phi = perceptron([2 * RADIUS + 1, WIDTH, WIDTH, WIDTH, LATENT - 1], nn.SiLU)
    psi = perceptron([LATENT, WIDTH, 1], nn.SiLU)
    rotation, identity = nn.Parameter(torch.zeros(LATENT, LATENT)), torch.eye(LATENT)
    neighbours = (torch.arange(KS_POINTS)[:, None] + torch.arange(-RADIUS, RADIUS + 1)) % KS_POINTS
    states = torch.randn(100, KS_POINTS)
    x, y = states[:PLUS_BATCH], states[-PLUS_BATCH:]

    def encode(u: Tensor) -> Tensor:
        return torch.cat([u[..., None], phi(u[:, neighbours])], -1)

    def decode(z: Tensor) -> Tensor:
        return z[..., 0] + psi(z)[..., 0]

    def operator() -> Tensor:
        skew = rotation - rotation.T
        return torch.linalg.solve(identity + skew, identity - skew)

    def rms(error: Tensor) -> Tensor:
        return (error.square().mean() + 1e-12).sqrt()

    def loss() -> Tensor:
        z = encode(x)
        return rms(decode(z @ operator()) - y) + RECONSTRUCTION_WEIGHT * rms(decode(z) - x)

    def make_step() -> Map:
        matrix = operator()
        return lambda u: decode(encode(u) @ matrix).clamp(-9, 9)

    return workloads("plus-ks", [*phi.parameters(), *psi.parameters(), rotation], loss, make_step, states, 40)


everything = [work for group in [*(dense(*sizes) for sizes in DENSE_SIZES), plus()] for work in group]
if DEVICE is None:
    serve(everything)
else:
    for name, units, run in everything:
        run()
        print(f"| {name} | {1e6 * fastest(run) / units:.1f} µs |")
