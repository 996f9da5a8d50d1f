"""The wafer paper's recipe and figures.

"A Deep Convolutional Neural Network-Based Multi-Class Image Classification for Automatic Wafer Map Failure
Recognition in Semiconductor Manufacturing".
"""

from wafer_jax.training.recipe import Recipe

RECIPE = Recipe("adam", learning_rate=1e-3, batch_size=96, epochs=25, image_size=224, l2=1e-3)

SCORES = ("accuracy", "macro_f1", "macro_precision", "macro_recall", "auc")
FIGURES = {
    model: dict(zip(SCORES, row, strict=True))
    for model, row in {
        "dcnn": (0.9375, 0.9376, 0.9381, 0.9379, 0.9933),
        "dcnn1": (0.8925, 0.8942, 0.9032, 0.8903, 0.9912),
        "dcnn2": (0.9100, 0.9113, 0.9104, 0.9127, 0.9908),
        "dcnn3": (0.9012, 0.9006, 0.9037, 0.9023, 0.9901),
        "dcnn4": (0.8688, 0.8670, 0.8673, 0.8746, 0.9867),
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
