"""`distrec.core.layers` in PyTorch, with batch normalisation that is folded into the weights when they are saved."""

import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional

FROZEN_FROM = 0.8  # of the training; from here on batch normalisation is as it will be at run time
WARM_UP_STEPS = 200
MOMENTUM, WEIGHT_DECAY = 0.93, 0.03


class TorchLayers(nn.Module):
    """Tensors are (N, H, W, C), as at run time."""

    def __init__(self, forms):
        super().__init__()
        self.forms = forms
        self.convolutions = nn.ModuleDict(
            {name: nn.Conv2d(form.inputs, form.outputs, form.side, form.stride, form.padding) for name, form in forms.items()}
        )
        self.norms = nn.ModuleDict(
            {name: nn.BatchNorm2d(form.outputs, momentum=0.02) for name, form in forms.items() if form.relu and form.side > 1}
        )
        self.to(memory_format=torch.channels_last)

    def convolve(self, name, planes):
        planes = self.convolutions[name](planes.permute(0, 3, 1, 2))
        if name in self.norms:
            planes = self.norms[name](planes)
        return (functional.relu(planes) if self.forms[name].relu else planes).permute(0, 2, 3, 1)

    def contrasted(self, first, second):
        return torch.cat([first, second, (first - second).abs()], dim=3)

    def doubled(self, planes):
        return functional.interpolate(planes.permute(0, 3, 1, 2), scale_factor=2).permute(0, 2, 3, 1)

    def pooled(self, planes):
        return torch.cat([planes.mean(dim=(1, 2), keepdim=True), planes.amax(dim=(1, 2), keepdim=True)], dim=3)

    def save(self, path):
        arrays = {}
        for name, convolution in self.convolutions.items():
            weight, bias = convolution.weight, convolution.bias
            if name in self.norms:
                norm = self.norms[name]
                gain = norm.weight / torch.sqrt(norm.running_var + norm.eps)
                weight, bias = weight * gain[:, None, None, None], (bias - norm.running_mean) * gain + norm.bias
            arrays[f"{name}.weight"] = weight.permute(2, 3, 1, 0).detach().numpy().astype(np.float16)
            arrays[f"{name}.bias"] = bias.detach().numpy().astype(np.float16)
        np.savez(path, **arrays)


def fit(layers, losses_of_batch, steps, rate, path):
    """Minimise the sum of a dictionary of losses: the convolutions by Muon and the rest by AdamW."""
    filters = [layers.convolutions[name].weight for name, form in layers.forms.items() if form.relu]
    others = [one for one in layers.parameters() if not any(one is weight for weight in filters)]
    optimiser = torch.optim.AdamW(others, rate, weight_decay=0)
    momenta = [torch.zeros_like(weight) for weight in filters]
    recent, started = [], time.monotonic()
    for step in range(steps):
        layers.norms.train(step < FROZEN_FROM * steps)
        with torch.autocast("cpu", torch.bfloat16):
            losses = losses_of_batch()
        layers.zero_grad()
        sum(losses.values()).backward()
        nn.utils.clip_grad_norm_(layers.parameters(), 2.0)
        optimiser.param_groups[0]["lr"] = now = rate * min((step + 1) / WARM_UP_STEPS, 1, 1.5 * (1 - step / steps) + 0.005)
        optimiser.step()
        _muon_step(filters, momenta, now)
        recent.append([loss.item() for loss in losses.values()])
        if (step + 1) % 1000 == 0 or step + 1 == steps:
            means = ", ".join(f"{name} {mean:.4f}" for name, mean in zip(losses, np.mean(recent, axis=0), strict=True))
            print(f"step {step + 1} of {steps}, {time.monotonic() - started:.0f} s: {means}", flush=True)
            recent.clear()
            layers.save(path)
            torch.save(layers.state_dict(), f"{path}.pt")


@torch.no_grad()
def _muon_step(weights, momenta, rate):
    """Move each weight matrix along its momentum, made orthogonal by Newton-Schulz iteration (Jordan et al., 2024)."""
    for weight, momentum in zip(weights, momenta, strict=True):
        momentum.lerp_(weight.grad, 1 - MOMENTUM)
        step = weight.grad.lerp(momentum, MOMENTUM).reshape(len(weight), -1)
        step = (step / (step.norm() + 1e-7)).bfloat16()
        for _ in range(5):
            gram = step @ step.T
            step = 3.4445 * step + (-4.775 * gram + 2.0315 * gram @ gram) @ step
        weight.mul_(1 - rate * WEIGHT_DECAY).sub_(step.view(weight.shape), alpha=0.2 * rate * max(step.shape) ** 0.5)
