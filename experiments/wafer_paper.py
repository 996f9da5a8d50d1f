"""The wafer paper's recipe and figures.

"A Deep Convolutional Neural Network-Based Multi-Class Image Classification for Automatic Wafer Map Failure
Recognition in Semiconductor Manufacturing".
"""

from dataclasses import replace

from experiments.summary import SCORES
from wafer_jax.training.recipe import Recipe

_DCNN = Recipe("adam", learning_rate=1e-3, batch_size=96, epochs=25, image_size=224, l2=1e-3)
_PRETRAINED_RATES = {"vgg16": 1e-4, "vgg19": 1e-4, "resnet50": 5e-6, "resnet101": 1e-5, "efficientnetb0": 1e-5}
RECIPES = {
    **dict.fromkeys(("dcnn", "dcnn1", "dcnn2", "dcnn3", "dcnn4"), _DCNN),
    **{model: replace(_DCNN, learning_rate=rate, l2=0.0) for model, rate in _PRETRAINED_RATES.items()},
}
FIGURES = {
    model: dict(zip(SCORES, row, strict=True))
    for model, row in {
        "dcnn": (0.9375, 0.9376, 0.9381, 0.9379, 0.9933),
        "dcnn1": (0.8925, 0.8942, 0.9032, 0.8903, 0.9912),
        "dcnn2": (0.9100, 0.9113, 0.9104, 0.9127, 0.9908),
        "dcnn3": (0.9012, 0.9006, 0.9037, 0.9023, 0.9901),
        "dcnn4": (0.8688, 0.8670, 0.8673, 0.8746, 0.9867),
        "logistic-regression": (0.8750, 0.8775, 0.8789, 0.8769, 0.9906),
        "random-forest": (0.8800, 0.8820, 0.8845, 0.8804, 0.9910),
        "gradient-boosting": (0.8800, 0.8820, 0.8858, 0.8803, 0.9914),
        "vgg16": (0.8875, 0.8902, 0.8902, 0.8909, 0.9910),
        "vgg19": (0.8938, 0.8949, 0.9015, 0.8946, 0.9897),
        "resnet50": (0.9137, 0.9179, 0.9222, 0.9156, 0.9933),
        "resnet101": (0.8700, 0.8702, 0.8717, 0.8725, 0.9879),
        "efficientnetb0": (0.8350, 0.8394, 0.8452, 0.8367, 0.9822),
    }.items()
}
DCNN_F1 = {
    "Center": 0.9641,
    "Donut": 0.9419,
    "Edge-Loc": 0.9211,
    "Edge-Ring": 0.9852,
    "Loc": 0.8081,
    "Random": 0.9778,
    "Scratch": 0.9140,
    "none": 0.9890,
}
