"""`distrec.core.layers` in PyTorch, and the optimiser."""

import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WARM_UP_STEPS = 300
MOMENTUM, SQUARES_MOMENTUM, WEIGHT_DECAY = 0.93, 0.99, 0.05
MAX_GRADIENT = 2.0
REPORTS = 8  # in the course of a training; the weights are saved with each


def _is_head(form):
    """Whether a layer gives log odds. A wider one without a ReLU is part of the sum of a hidden layer."""
    return not form.relu and form.side == 1


class TorchLayers(nn.Module):
    """Tensors are (N, H, W, C), as at run time."""

    def __init__(self, forms):
        super().__init__()
        self.forms = forms
        self.convolutions = nn.ModuleDict(
            {
                name: nn.Conv2d(form.inputs, form.outputs, form.side, form.stride, form.padding)
                for name, form in forms.items()
            }
        )
        for name, convolution in self.convolutions.items():
            spread = (0.1 if _is_head(forms[name]) else 1.2) / convolution.weight[0].numel() ** 0.5
            nn.init.normal_(convolution.weight, std=spread)
            nn.init.zeros_(convolution.bias)
        self.to(memory_format=torch.channels_last)

    def convolve(self, name, planes, bias=0):
        planes = self.convolutions[name](planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1) + bias
        return functional.relu(planes) if self.forms[name].relu else planes

    def contrasted(self, first, second):
        return torch.cat([second, (first - second).abs()], dim=3)

    def doubled(self, planes):
        count, height, width, channels = planes.shape
        return planes[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1).reshape(count, 2 * height, 2 * width, channels)

    def pooled(self, planes):
        return torch.cat([planes.mean(dim=(1, 2), keepdim=True), planes.amax(dim=(1, 2), keepdim=True)], dim=3)

    def save(self, path):
        """Write the weights as `Network` reads them, and beside them a state from which training can go on."""
        arrays = {}
        for name, convolution in self.convolutions.items():
            arrays[f"{name}.weight"] = convolution.weight.permute(2, 3, 1, 0)
            arrays[f"{name}.bias"] = convolution.bias
        np.savez(path, **{name: array.detach().cpu().numpy().astype(np.float16) for name, array in arrays.items()})
        torch.save({name: array.cpu() for name, array in self.state_dict().items()}, f"{path}.pt")


class Optimiser:
    """Muon for the filters and Adam for the rest. All its state is in tensors, so that a step can be replayed."""

    def __init__(self, layers):
        self.parameters = list(layers.parameters())
        self.filters = {layers.convolutions[name].weight for name, form in layers.forms.items() if not _is_head(form)}
        self.sizes = [one.numel() for one in self.parameters]
        self.gradient, self.momentum, self.squares = (self.parameters[0].new_zeros(sum(self.sizes)) for _ in range(3))
        self.rate = self.gradient.new_zeros(())

    def accumulate(self, loss):
        self.gradient += torch.cat([one.reshape(-1) for one in torch.autograd.grad(loss, self.parameters)])

    @torch.no_grad()
    def step(self):
        gradient = self.gradient.nan_to_num(0, 0, 0)
        gradient *= (MAX_GRADIENT / (gradient.norm() + 1e-9)).clamp(max=1)
        self.gradient.zero_()
        self.momentum.lerp_(gradient, 1 - MOMENTUM)
        self.squares.lerp_(gradient.square(), 1 - SQUARES_MOMENTUM)
        aheads = gradient.lerp(self.momentum, MOMENTUM).split(self.sizes)
        adams = (self.rate * self.momentum / (self.squares.sqrt() + 1e-8)).split(self.sizes)
        for parameter, ahead, adam in zip(self.parameters, aheads, adams, strict=True):
            if parameter in self.filters:
                step = _orthogonal(ahead.view(len(parameter), -1))
                step = step.reshape(parameter.shape) * (0.2 * max(step.shape) ** 0.5)
                parameter.sub_(self.rate * step.add(parameter, alpha=WEIGHT_DECAY))
            else:
                parameter.sub_(adam.view(parameter.shape))


def _orthogonal(matrix):
    """By Newton-Schulz iteration (Jordan et al., 2024)."""
    matrix = (matrix / (matrix.norm() + 1e-12)).to(torch.bfloat16 if matrix.is_cuda else torch.float32)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.float()


def fit(layers, batches, chances, seconds, rate, path, mixed=1, validate=dict):
    """Train for a time. Each of `batches` draws examples and returns a dictionary of losses; a step takes `mixed`.

    On a GPU they are recorded once and replayed, so they must draw with PyTorch alone.
    """
    deadline, rng, optimiser, totals = time.monotonic() + seconds, np.random.default_rng(0), Optimiser(layers), {}
    device = optimiser.rate.device

    def learn_from(batch):
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False):
            losses = batch()
        optimiser.accumulate(sum(losses.values()) / mixed)
        for name, loss in losses.items():
            totals.setdefault(name, torch.zeros_like(loss)).add_(loss.detach() / mixed)

    actions = [*(lambda batch=batch: learn_from(batch) for batch in batches), optimiser.step]
    *lessons, update = _recorded(actions) if device.type == "cuda" else actions
    for total in totals.values():
        total.zero_()
    started, step, reported = time.monotonic(), 0, 0
    span = max(deadline - started, seconds / 4)
    for report in range(1, REPORTS + 1):
        while (progress := (time.monotonic() - started) / span) < report / REPORTS or step == reported:
            step += 1
            optimiser.rate.fill_(rate * min(step / WARM_UP_STEPS, 1, 1.2 * max(1 - progress, 0) + 0.003))
            for k in rng.choice(len(lessons), mixed, p=chances / chances.sum()):
                lessons[k]()
            update()
        layers.save(path)
        means = {name: total.item() / (step - reported) for name, total in totals.items()} | validate()
        listed = ", ".join(f"{name} {mean:.4f}" for name, mean in means.items())
        print(f"step {step}, {time.monotonic() - started:.0f} s: {listed}", flush=True)
        reported = step
        for total in totals.values():
            total.zero_()


def _recorded(actions):
    """As CUDA graphs, if that works: launching their many small kernels one by one takes longer than running them."""
    stream, pool, replays = torch.cuda.Stream(), torch.cuda.graph_pool_handle(), []
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for action in actions:
            action()
        torch.cuda.synchronize()
        try:
            for action in actions:
                graph = torch.cuda.CUDAGraph()
                graph.capture_begin(pool=pool)
                try:
                    action()
                finally:
                    graph.capture_end()
                replays.append(graph.replay)
        except RuntimeError as error:
            print(f"Training without CUDA graphs: {error!r}", flush=True)
            replays = actions
    torch.cuda.synchronize()
    return replays
