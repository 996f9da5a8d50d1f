"""`dcnn`, `dienet` and the fusion network in PyTorch, with every saving that ours make in the order of their layers."""

import itertools

import torch
from torch import Tensor, nn

from benchmarks.inputs import METADATA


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


class _Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        stride = width // before
        self.conv1, self.bn1 = nn.Conv2d(before, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        shortcut = [nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class ResNet18(nn.Module):
    """512 features of images in 0 to 255. Its state has timm's names."""

    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        scale = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        self.register_buffer("scale", scale[..., None, None], persistent=False)
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(before, width), _Block(width, width))
            for before, width in itertools.pairwise([64, 64, 128, 256, 512])
        )

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.bn1(self.conv1((x - self.scale[0]) / self.scale[1])), 3, 2, 1).relu()
        return self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3))


class Fusion(nn.Module):
    """The FA paper's network. Its metadata is all ones, as in our entry."""

    def __init__(self, classes: int, _size: int) -> None:
        super().__init__()
        self.backbone = ResNet18()
        layers: list[nn.Module] = []
        for before, width in itertools.pairwise([512 + METADATA, 256, 128, classes]):
            layers += [nn.Dropout(), nn.Linear(before, width), nn.ReLU(True)]
        self.head = nn.Sequential(*layers[:-1])

    def forward(self, x: Tensor) -> Tensor:
        features = self.backbone(x)
        return self.head(torch.cat([features, features.new_ones(len(x), METADATA)], 1))


NETWORKS = {"dcnn": dcnn, "dienet": DieNet, "fusion": Fusion}
