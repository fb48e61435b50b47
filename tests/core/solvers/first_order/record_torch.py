"""Record the first steps of PyTorch's optimizers in torch_steps.json.

PyTorch is no dependency of logitd. Run this in an environment of its own that has torch and numpy.
"""

import json
from pathlib import Path

import numpy as np
import torch

ROWS, BATCH, STEPS, RATE, ALPHA, SEED = 12, 4, 6, 0.3, 0.05, 5

# Each case: logitd's controls, and the same in PyTorch's words.
CASES = [
    ({"solver": "gd"}, "SGD", {}),
    ({"solver": "sgd"}, "SGD", {}),
    ({"solver": "sgd", "schedule": "cosine"}, "SGD", {}),
    ({"solver": "sgd", "schedule": "inverse_sqrt"}, "SGD", {}),
    ({"solver": "momentum"}, "SGD", {"momentum": 0.9}),
    ({"solver": "momentum", "momentum": 0.5, "schedule": "cosine"}, "SGD", {"momentum": 0.5}),
    ({"solver": "nesterov"}, "SGD", {"momentum": 0.9, "nesterov": True}),
    ({"solver": "rmsprop"}, "RMSprop", {"alpha": 0.9}),
    ({"solver": "rmsprop", "decay": 0.5, "epsilon": 0.1}, "RMSprop", {"alpha": 0.5, "eps": 0.1}),
    ({"solver": "adam"}, "Adam", {}),
    (
        {"solver": "adam", "beta1": 0.6, "beta2": 0.8, "epsilon": 0.1},
        "Adam",
        {"betas": (0.6, 0.8), "eps": 0.1},
    ),
]
SCHEDULERS = {
    "constant": lambda optimizer: torch.optim.lr_scheduler.ConstantLR(optimizer, factor=1),
    "cosine": lambda optimizer: torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS),
    "inverse_sqrt": lambda optimizer: torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda done: (done + 1) ** -0.5
    ),
}


def record(x, y, start, controls, name, options):
    """The objective on all rows after each step, and the last weights."""
    x, y, theta = torch.tensor(x), torch.tensor(y), torch.tensor(start, requires_grad=True)

    def objective(rows):
        scores = x[rows] @ theta[:, 1:].T + theta[:, 0]
        if len(theta) == 1:
            loss = torch.nn.BCEWithLogitsLoss()(scores[:, 0], y[rows].double())
        else:
            loss = torch.nn.CrossEntropyLoss()(scores, y[rows])
        return loss + ALPHA / 2 * theta[:, 1:].square().sum()

    optimizer = getattr(torch.optim, name)([theta], lr=RATE, **options)
    scheduler = SCHEDULERS[controls.get("schedule", "constant")](optimizer)
    shuffles = np.random.default_rng(SEED)
    order = np.concatenate([shuffles.permutation(ROWS) for _ in range(STEPS * BATCH // ROWS)])
    losses = []
    for rows in order.reshape(STEPS, BATCH):
        optimizer.zero_grad()
        objective(slice(None) if controls["solver"] == "gd" else rows).backward()
        optimizer.step()
        scheduler.step()
        losses.append(objective(slice(None)).item())
    return {"controls": controls, "losses": losses, "theta": theta.tolist()}


def main():
    generator = np.random.default_rng(0)
    x = generator.normal([0.5, -1], [1, 2], (ROWS, 2)).round(2)
    tables = []
    for classes in (2, 3):
        y = np.arange(ROWS) % classes
        start = generator.normal(0, 0.5, (1 if classes == 2 else classes, 3)).round(2)
        runs = [record(x, y, start, *case) for case in CASES]
        tables.append({"classes": classes, "y": y.tolist(), "start": start.tolist(), "runs": runs})
    shared = {"batch_size": BATCH, "max_iter": STEPS, "learning_rate": RATE, "seed": SEED}
    recorded = {"torch": torch.__version__, "alpha": ALPHA, "controls": shared, "x": x.tolist()}
    text = json.dumps(recorded | {"tables": tables})
    Path(__file__).with_name("torch_steps.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
