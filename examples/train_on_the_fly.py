"""Train a tiny harmonizer with no composite files: every sample is relit afresh, on the training device.

python examples/train_on_the_fly.py FOLDER
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader

import ccbuild
from ccbuild.samples.folders import write_sample_photos

folder = Path(sys.argv[1])
photos, masks = write_sample_photos(folder, 16)  # or your own two folders
ccbuild.extract_checkers(photos, folder / "work")

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
dataset = ccbuild.RelightingDataset(folder / "work", masks=masks, split="train", size=64)
loader = DataLoader(dataset, batch_size=8, shuffle=True)

# Your model goes here. This one reads the mean colours inside and outside the mask, and predicts three gains.
model = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 3)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)

for epoch in range(1, 31):
    errors = []
    for batch in loader:
        composite, mask, real = dataset.relight(batch, device)
        means = [(composite * part).sum((2, 3)) / part.sum((2, 3)) for part in (mask, 1 - mask)]
        gains = model(torch.cat(means, dim=1).log()).exp()[..., None, None]
        loss = ((composite * gains - real) ** 2 * mask).sum() / (3 * mask.sum())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        errors.append(loss.item() * 255**2)
    if epoch == 1 or epoch % 10 == 0:
        print(f"epoch {epoch}: fMSE {sum(errors) / len(errors):.0f}")
