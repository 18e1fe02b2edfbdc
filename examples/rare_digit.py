"""Put Cal-Net's head on a small CNN that looks for a rare digit. Needs the extra `torch`."""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold
from torch import nn

import calkit
from calkit.models import CalNetHead, CalNetLoss

EPOCHS, BATCH_ROWS, L2 = 30, 64, 5.0


def rare_eights() -> tuple[torch.Tensor, torch.Tensor]:
    """Return scikit-learn's 8 x 8 digits, with only every third 8 kept."""
    digits = load_digits()
    is_eight = digits.target == 8
    kept = ~is_eight | (is_eight.cumsum() % 3 == 0)
    images = torch.tensor(digits.images[kept, None] / 16, dtype=torch.float32)
    return images, torch.tensor(is_eight[kept])


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    prevalence = labels.float().mean().item()  # Of all the rows: some batches hold no 8.
    head, loss = CalNetHead(32, prevalence), CalNetLoss(prevalence)
    body = nn.Sequential(
        nn.Conv2d(1, 8, 3),
        nn.ELU(),
        nn.Conv2d(8, 8, 3),
        nn.ELU(),
        nn.Flatten(),
        nn.Linear(128, 32),
        nn.ELU(),
    )
    network = nn.Sequential(body, head)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(labels)).split(BATCH_ROWS):
            squares = sum(p.square().sum() for p in body.parameters() if p.ndim > 1)
            penalty = L2 / len(labels) * (squares / 2 + head.penalty())
            optimiser.zero_grad()
            (loss(network(images[rows]), labels[rows]).total + penalty).backward()
            optimiser.step()
        schedule.step()
    return network


def main() -> None:
    torch.manual_seed(0)
    images, labels = rare_eights()
    held_out = np.empty(len(labels))
    for trained_on, new in StratifiedKFold(3, shuffle=True, random_state=0).split(images, labels):
        network = train(images[trained_on], labels[trained_on])
        with torch.no_grad():
            held_out[new] = network(images[new]).primary.double().sigmoid().numpy()
    report = calkit.evaluate(labels, held_out)
    print(report)
    picture = Path("build/rare_digit.png")
    picture.parent.mkdir(exist_ok=True)
    report.plot().figure_.savefig(picture)
    print(f"\nThe diagram is in {picture}.")


if __name__ == "__main__":
    main()
