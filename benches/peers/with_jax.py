"""The networks in compiled JAX and Optax, f32."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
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
    rollout_steps,
    serve,
)

Map = Callable[[Array], Array]
# A matrix and a bias for each layer.
Layers = list[tuple[Array, Array]]
# The encoder, the operator and the decoder.
Weights = tuple[Layers, Array, Layers]

random = np.random.default_rng(0)


def normal(*shape: int) -> Array:
    return jnp.asarray(random.normal(size=shape), jnp.float32)


def layers(*widths: int) -> Layers:
    return [(normal(a, b) / a**0.5, 0.1 * normal(b)) for a, b in pairwise(widths)]


def perceptron(weights: Layers, activation: Map, x: Array) -> Array:
    for matrix, bias in weights[:-1]:
        x = activation(x @ matrix + bias)
    return x @ weights[-1][0] + weights[-1][1]


def network(
    name: str,
    weights: Weights,
    loss: Callable[[Weights, Array, Array], Array],
    make_step: Callable[[Weights], Map],
    x: Array,
    y: Array,
    states: Array,
    steps: int,
) -> Iterator[Workload]:
    adam = optax.adam(1e-6)
    held = [jax.tree.map(jnp.copy, weights), adam.init(weights)]

    # Donated buffers are updated in place.
    @partial(jax.jit, donate_argnums=(0, 1))
    def update(weights: Weights, moments: optax.OptState, x: Array, y: Array) -> tuple[Weights, optax.OptState]:
        change, moments = adam.update(jax.grad(loss)(weights, x, y), moments)
        return optax.apply_updates(weights, change), moments

    def train() -> None:
        for _ in range(TRAINING_STEPS):
            held[:] = update(*held, x, y)
        jax.block_until_ready(held)

    @jax.jit
    def roll(weights: Weights, start: Array) -> Array:
        step = make_step(weights)
        return jax.lax.scan(lambda state, _: (step(state),) * 2, start, length=steps)[1]

    def roll_and_wait(start: Array) -> None:
        roll(weights, start).block_until_ready()

    yield f"train/{name}", TRAINING_STEPS, train
    for batch in (1, 100):
        yield f"rollout/{name}/batch-{batch}", steps, partial(roll_and_wait, states[:batch])


def dense(m: int, latent: int) -> Iterator[Workload]:
    weights = layers(m, 10 * m, 10 * m, latent), normal(latent, latent) / latent**0.5, layers(latent, 10 * m, 10 * m, m)

    def apply(weights: Layers, x: Array) -> Array:
        return perceptron(weights, jax.nn.relu, x)

    def loss(weights: Weights, x: Array, y: Array) -> Array:
        encoder, operator, decoder = weights
        z = apply(encoder, x)
        return jnp.mean((apply(decoder, z @ operator) - y) ** 2) + jnp.mean((apply(decoder, z) - x) ** 2)

    def make_step(weights: Weights) -> Map:
        return lambda x: apply(weights[2], apply(weights[0], x) @ weights[1])

    x, y = normal(2, DENSE_BATCH, m)
    return network(f"dense-{m}", weights, loss, make_step, x, y, x, rollout_steps(m))


def plus() -> Iterator[Workload]:
    weights = (
        layers(2 * RADIUS + 1, WIDTH, WIDTH, WIDTH, LATENT - 1),
        0.1 * normal(LATENT, LATENT),
        layers(LATENT, WIDTH, 1),
    )
    neighbours = (np.arange(KS_POINTS)[:, None] + np.arange(-RADIUS, RADIUS + 1)) % KS_POINTS

    def encode(weights: Weights, u: Array) -> Array:
        return jnp.concatenate([u[..., None], perceptron(weights[0], jax.nn.silu, u[:, neighbours])], -1)

    def decode(weights: Weights, z: Array) -> Array:
        return z[..., 0] + perceptron(weights[2], jax.nn.silu, z)[..., 0]

    def operator(weights: Weights) -> Array:
        skew, identity = weights[1] - weights[1].T, jnp.eye(LATENT, dtype=jnp.float32)
        return jnp.linalg.solve(identity + skew, identity - skew)

    def rms(error: Array) -> Array:
        return jnp.sqrt(jnp.mean(error**2) + 1e-12)

    def loss(weights: Weights, x: Array, y: Array) -> Array:
        z = encode(weights, x)
        return rms(decode(weights, z @ operator(weights)) - y) + RECONSTRUCTION_WEIGHT * rms(decode(weights, z) - x)

    def make_step(weights: Weights) -> Map:
        matrix = operator(weights)
        return lambda u: jnp.clip(decode(weights, encode(weights, u) @ matrix), -9, 9)

    x, y = normal(2, PLUS_BATCH, KS_POINTS)
    return network("plus-ks", weights, loss, make_step, x, y, normal(100, KS_POINTS), 40)


serve(chain(*(dense(*sizes) for sizes in DENSE_SIZES), plus()))
