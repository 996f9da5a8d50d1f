"""`dcnn` and `dienet` in PyTorch, with every saving that ours make in the order of their layers."""

import itertools

import torch
from torch import Tensor, nn


class _FlattenLikeFlax(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).flatten(1)


def dcnn(classes: int, size: int) -> nn.Module:
    """The paper's network."""
    layers: list[nn.Module] = []
    for before, width in itertools.pairwise([3, 16, 32, 64, 128, 256, 512]):
        layers += [
            nn.Conv2d(before, width, 3, padding=1),
            nn.ReLU(True),
            nn.Conv2d(width, width, 3, padding=1),
        ]
        layers += [nn.MaxPool2d(2), nn.ReLU(True)]
    hidden = [
        nn.Linear(512 * (size // 64) ** 2, 512),
        nn.ReLU(True),
        nn.Dropout(),
        nn.Linear(512, 512),
        nn.ReLU(True),
    ]
    return nn.Sequential(*layers, _FlattenLikeFlax(), *hidden, nn.Linear(512, classes))


class DieNet(nn.Module):
    """Our own network."""

    distance: Tensor

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 4, 2, 1, bias=False)
        self.radius = nn.Parameter(0.3 * torch.randn(32))
        axis = torch.linspace(-1, 1, size // 2)
        self.register_buffer("distance", torch.hypot(axis[:, None], axis)[..., None] - 0.7)
        layers: list[nn.Module] = [nn.BatchNorm2d(32), nn.ReLU(True)]
        for layer, (before, width) in enumerate(itertools.pairwise([32, 32, 64, 64, 128, 128])):
            pool = [nn.MaxPool2d(2)] if layer in (0, 2) else []
            layers += [
                nn.Conv2d(before, width, 3, padding=1, bias=False),
                *pool,
                nn.BatchNorm2d(width),
                nn.ReLU(True),
            ]
        self.body = nn.Sequential(*layers)
        self.head = nn.Linear(256, classes)
        nn.init.zeros_(self.head.weight)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x / 255)
        x = self.body(x + (self.distance * self.radius).permute(2, 0, 1).to(x.dtype))
        return self.head(torch.cat([x.mean((2, 3)), x.amax((2, 3))], 1))


NETWORKS = {"dcnn": dcnn, "dienet": DieNet}
