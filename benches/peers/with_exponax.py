"""The solvers in compiled JAX and Exponax, f64."""

import exponax
import jax
import jax.numpy as jnp
import numpy as np
from timing import serve

jax.config.update("jax_enable_x64", True)
random = np.random.default_rng(0)


def rk4(rate, h=0.01):
    def step(x):
        a = rate(x)
        b = rate(x + h / 2 * a)
        c = rate(x + h / 2 * b)
        return x + h / 6 * (a + 2 * b + 2 * c + rate(x + h * c))

    return step


def solvers():
    def lorenz63(s):
        return jnp.stack([10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]])

    def lorenz96(s):
        return (jnp.roll(s, -1, 0) - jnp.roll(s, 2, 0)) * jnp.roll(s, 1, 0) - s + 8

    ks = exponax.stepper.KuramotoSivashinskyConservative(1, 64 * np.pi, 512, 0.1, order=4)
    flow = exponax.stepper.KolmogorovFlowVorticity(2, 2 * np.pi, 64, 0.01, diffusivity=1 / 40, drag=0.0, injection_mode=4, order=4)
    for name, step, start, count, steps in [
        ("lorenz63", rk4(lorenz63), random.normal(size=(3, 256)), 256, 5000),
        ("lorenz96-40", rk4(lorenz96), random.normal(size=(40, 256)), 256, 1000),
        ("ks", jax.vmap(ks.step_fourier), jnp.fft.rfft(0.1 * random.normal(size=(64, 1, 512))), 64, 200),
        ("kolmogorov", jax.vmap(flow.step_fourier), jnp.fft.rfft2(random.normal(size=(8, 1, 64, 64))), 8, 50),
    ]:
        run = jax.jit(lambda x, step=step, steps=steps: jax.lax.fori_loop(0, steps, lambda _, state: step(state), x))
        yield f"solver/{name}/{count}x{steps}", 1, lambda run=run, start=jnp.asarray(start): run(start).block_until_ready()


serve(solvers())
