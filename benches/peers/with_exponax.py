"""The solvers in compiled JAX and Exponax, f64."""

from collections.abc import Callable, Iterator

import exponax
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from timing import Workload, serve

Map = Callable[[Array], Array]

jax.config.update("jax_enable_x64", True)
random = np.random.default_rng(0)


def rk4(rate: Map, h: float = 0.01) -> Map:
    def step(x: Array) -> Array:
        a = rate(x)
        b = rate(x + h / 2 * a)
        c = rate(x + h / 2 * b)
        return x + h / 6 * (a + 2 * b + 2 * c + rate(x + h * c))

    return step


def compiled_run(step: Map, start: Array, steps: int) -> Callable[[], Array]:
    run = jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, state: step(state), x))
    return lambda: run(start).block_until_ready()


def solvers() -> Iterator[Workload]:
    def lorenz63(s: Array) -> Array:
        return jnp.stack([10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]])

    def lorenz96(s: Array) -> Array:
        return (jnp.roll(s, -1, 0) - jnp.roll(s, 2, 0)) * jnp.roll(s, 1, 0) - s + 8

    ks = exponax.stepper.KuramotoSivashinskyConservative(1, 64 * np.pi, 512, 0.1, order=4)
    flow = exponax.stepper.KolmogorovFlowVorticity(
        2, 2 * np.pi, 64, 0.01, diffusivity=1 / 40, drag=0.0, injection_mode=4, order=4
    )
    for name, step, start, count, steps in [
        ("lorenz63", rk4(lorenz63), random.normal(size=(3, 256)), 256, 5000),
        ("lorenz96-40", rk4(lorenz96), random.normal(size=(40, 256)), 256, 1000),
        ("ks", jax.vmap(ks.step_fourier), jnp.fft.rfft(0.1 * random.normal(size=(64, 1, 512))), 64, 200),
        ("kolmogorov", jax.vmap(flow.step_fourier), jnp.fft.rfft2(random.normal(size=(8, 1, 64, 64))), 8, 50),
    ]:
        yield f"solver/{name}/{count}x{steps}", 1, compiled_run(step, jnp.asarray(start), steps)


serve(solvers())
