"""Training in JAX, where a step is one call of a compiled function."""

import jax
import jax.numpy as jnp
from clock import Clock
from turns import my_turn

STEPS = 50
WIDTH = 4096


def loss_of(weights, x):
    for weight in weights:
        x = jnp.tanh(x @ weight)
    return jnp.mean(x**2)


@jax.jit
def update(weights, x):
    loss, gradients = jax.value_and_grad(loss_of)(weights, x)
    return jax.tree.map(lambda weight, slope: weight - 0.01 * slope, weights, gradients), loss


def main():
    weights, x = [jnp.eye(WIDTH)] * 2, jnp.ones((WIDTH, WIDTH))
    clock = Clock()
    for _ in range(STEPS):
        weights, loss = update(weights, x)
        float(loss)
        clock.tick("train")
    clock.print(main="train", loops=[STEPS])


if __name__ == "__main__":
    with my_turn():
        main()
