"""A stencil in CuPy, which reads how much the grid changed in each sweep."""

import cupy
from clock import Clock
from turns import my_turn

STEPS = 50


def sweep(grid):
    mean = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
    change = (mean[0] - grid[1, 1:-1]).max()
    grid[1:-1, 1:-1] = mean
    return float(change)


def main():
    grid = cupy.zeros((8192, 8192), cupy.float32)
    grid[0] = 1
    clock = Clock()
    for _ in range(STEPS):
        sweep(grid)
        clock.tick("sweep")
    clock.print(main="sweep", loops=[STEPS])


if __name__ == "__main__":
    with my_turn():
        main()
