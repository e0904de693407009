"""A Gaussian mixture, fitted by gradient descent in torch.

The model is sampled as weighted points, and the loss is their Sinkhorn divergence from the data.
Its gradients reach the means, the deviations and the proportions, with no likelihood needed.

Usage: gaussian_mixture.py [OUT.png]
"""

import sys

import torch
from matplotlib import pyplot

from sower.torch import divergence_loss


def main() -> None:
    torch.manual_seed(0)
    true_means = torch.tensor([[-2.0, 0.0], [2.0, 1.0]])
    component = (torch.rand(1500) < 0.7).long()
    data = true_means[component] + torch.tensor([0.3, 0.6])[component, None] * torch.randn(1500, 2)

    means = torch.tensor([[-0.5, 0.5], [0.5, -0.5]], requires_grad=True)
    log_deviations = torch.zeros(2, requires_grad=True)
    logits = torch.zeros(2, requires_grad=True)
    optimiser = torch.optim.Adam([means, log_deviations, logits], lr=0.15, betas=(0.8, 0.9))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 80)
    for _ in range(80):
        # The model as weighted points: as many draws from each component, with its proportion.
        points = means[:, None] + log_deviations.exp()[:, None, None] * torch.randn(2, 250, 2)
        weights = logits.softmax(0).repeat_interleave(250)
        loss = divergence_loss(
            data, points.reshape(-1, 2), None, weights, epsilon=0.5, tolerance=1e-6
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    for name, values in (
        ("means", means),
        ("deviations", log_deviations.exp()),
        ("proportions", logits.softmax(0)),
    ):
        print(name, *(f"{value:.2f}" for value in values.flatten().tolist()))

    if len(sys.argv) > 1:
        axes = pyplot.subplots(figsize=(6, 3.6), layout="constrained")[1]
        axes.scatter(*data.numpy().T, 4, "0.7", label="data")
        for mean, deviation in zip(means.tolist(), log_deviations.exp().tolist(), strict=True):
            axes.add_patch(pyplot.Circle(mean, 2 * deviation, color="C1", fill=False, lw=2))
        axes.plot(*means.detach().numpy().T, "C1+", label="fitted means, with two deviations")
        axes.set(aspect="equal")
        axes.legend(loc="upper left")
        pyplot.savefig(sys.argv[1], dpi=100)


if __name__ == "__main__":
    main()
