"""Reinforcement learning: a policy acts for a while, and is then updated on what it saw."""

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

ITERATIONS = 5
HORIZON = 16
UPDATES = 6


@torch.no_grad()
def rollout(policy, state, clock):
    states, rewards = [], []
    for _ in range(HORIZON):
        action = policy(state)
        states.append(state)
        state = state + action
        rewards.append(action.mean().item())
        clock.tick("rollout")
    return states, rewards


def update(policy, optimizer, states, rewards, clock):
    for state, reward in zip(states[:UPDATES], rewards, strict=False):
        optimizer.zero_grad()
        loss = -reward * policy(state).mean()
        loss.backward()
        optimizer.step()
        loss.item()
        clock.tick("update")


def main():
    policy, start = Network(), batch()
    optimizer = torch.optim.SGD(policy.parameters(), lr=0.01)
    clock = Clock()
    for _ in range(ITERATIONS):
        states, rewards = rollout(policy, start, clock)
        update(policy, optimizer, states, rewards, clock)
    clock.print(main="update", loops=[ITERATIONS, ITERATIONS * HORIZON, ITERATIONS * UPDATES])


if __name__ == "__main__":
    with my_turn():
        main()
