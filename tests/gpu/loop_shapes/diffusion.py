"""A guided diffusion sampler. A step calls the model twice, and only each image is waited for."""

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

IMAGES = 3
STEPS = 20


def sample(model, prompt):
    x = batch()
    for remaining in range(STEPS, 0, -1):
        plain = model(x)
        guided = model(x + prompt)
        x = x - torch.lerp(plain, guided, 7.5) / remaining
    return x


@torch.no_grad()
def main():
    model, prompt = Network(), batch()
    clock = Clock()
    for _ in range(IMAGES):
        sample(model, prompt)[0].cpu()
        clock.tick("denoise", STEPS)
    clock.print(main="denoise", loops=[IMAGES, IMAGES * STEPS])


if __name__ == "__main__":
    with my_turn():
        main()
