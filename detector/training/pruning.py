"""Prunes the channels of a ResNet detector, keeping most of what it learnt.

Each layer keeps the channels that best explain all of its parent's. Its weights are then fitted, by
least squares, to give those channels from what the pruned layers before it really produce.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.models.blocks import normalised_convolutions
from detector.models.network import Network
from detector.models.resnet_blocks import BasicBlock

FITTING_CROPS = 96
"""These are enough to outnumber a filter's weights ten times on the coarsest map."""
_CELLS = 24_000
_RIDGE = 1e-3


@dataclass(frozen=True)
class _LayerRecord:
    """What one layer of the parent gave before its activation, and how much each part matters."""

    values: Tensor
    channel_importance: Tensor
    cell_importance: Tensor
    """Both kinds of importance are how much the detections change with the channel or cell."""

    def sample(self) -> tuple[Tensor, ...]:
        """Returns the picture, row and column of some cells, half of them drawn by importance."""
        odds = self.cell_importance.flatten() / self.cell_importance.mean() + 1
        cells = torch.multinomial(odds, min(_CELLS, 2 * len(odds)), replacement=True)
        return torch.unravel_index(cells, self.cell_importance.shape)


def can_prune(parent: Network, network: Network) -> bool:
    """Returns whether the network is the parent with fewer channels."""
    wide, slim = dict(_layers(parent)), dict(_layers(network))
    ours, theirs = network.architecture, parent.architecture
    return (
        ours.backbone == theirs.backbone in ("resnet18", "slim", "tiny")
        and (ours.head, ours.context) == (theirs.head, theirs.context)
        and ours.context != "rfb"
        and ours.width < theirs.width
        and all(
            name in wide and conv.out_channels <= wide[name][0].out_channels
            for name, (conv, _) in slim.items()
        )
    )


def prune_channels(parent: Network, network: Network, pictures: Tensor) -> None:
    """Fills the network from its wider parent, which must have the same classes.

    `pictures` should be like those that it will be trained on.
    """
    records = _record_layers(parent.eval(), pictures)
    layers, wide = dict(_layers(network)), dict(_layers(parent))
    kept: dict[str, Tensor] = {}
    for group in _sharing_channels(network):
        count = layers[group[0]][0].out_channels
        kept |= dict.fromkeys(group, _select_channels([records[name] for name in group], count))
    shortcuts: dict[str, Tensor] = {}

    def fit(name: str, conv: nn.Conv2d, inputs: tuple[Tensor]) -> None:
        wanted = records[name].values[:, kept[name]] - shortcuts.pop(name, 0)
        cells = records[name].sample()
        weight, mean, spread, bias = _least_squares(
            _patches(conv, inputs[0], cells), _at(wanted, cells)
        )
        if (norm := layers[name][1]) is None:
            conv.load_state_dict({"weight": weight.view_as(conv.weight), "bias": bias})
            return
        # Filters as long as the parent's, since a learning rate is relative to that.
        length = wide[name][0].weight.flatten(1).norm(dim=1).median()
        stretch = length / weight.norm(dim=1).clamp(min=1e-6)
        conv.weight.copy_((weight * stretch[:, None]).view_as(conv.weight))
        variance = (spread * stretch) ** 2
        scale = (variance + norm.eps).sqrt() / stretch
        state = {"running_mean": mean * stretch, "running_var": variance}
        norm.load_state_dict(state | {"weight": scale, "bias": bias + mean}, strict=False)

    with torch.no_grad(), ExitStack() as hooks:
        for name, (conv, _) in layers.items():
            hooks.enter_context(conv.register_forward_pre_hook(partial(fit, name)))
        _note_shortcuts(network, hooks, shortcuts.__setitem__)
        network.eval()(pictures)


def _layers(network: Network) -> Iterator[tuple[str, tuple[nn.Conv2d, nn.BatchNorm2d | None]]]:
    norms = {conv: norm for _, (_, conv), (_, norm) in normalised_convolutions(network)}
    for name, module in network.named_modules():
        if isinstance(module, nn.Conv2d):
            yield name, (module, norms.get(module))


def _note_shortcuts(
    network: Network, hooks: ExitStack, note: Callable[[str, Tensor], None]
) -> None:
    """Calls `note` with what is about to be added to each residual block's last layer."""
    for name, block in network.named_modules():
        if isinstance(block, BasicBlock):
            hook = partial(lambda name, _, __, around: note(name, around), f"{name}.conv2")
            hooks.enter_context(block.downsample.register_forward_hook(hook))


def _record_layers(parent: Network, pictures: Tensor) -> dict[str, _LayerRecord]:
    """Runs the parent forwards and backwards, and returns what each of its layers did."""
    values: dict[str, Tensor] = {}
    shortcuts: dict[str, Tensor] = {}
    records = {}

    def note(name: str, _: nn.Module, __: object, output: Tensor) -> Tensor:
        values[name] = output.detach() + shortcuts.pop(name, torch.zeros(1)).detach()
        output.register_hook(partial(weigh, name))
        return output.clone()  # activations work in place

    def weigh(name: str, gradient: Tensor) -> None:
        importance = gradient.square()
        records[name] = _LayerRecord(
            values[name], importance.mean(dim=(0, 2, 3)), importance.sum(dim=1).sqrt()
        )

    with ExitStack() as hooks:
        for name, (conv, norm) in _layers(parent):
            hooks.enter_context((norm or conv).register_forward_hook(partial(note, name)))
        _note_shortcuts(parent, hooks, shortcuts.__setitem__)
        pictures = pictures.clone().requires_grad_()
        maps = parent(pictures)
    # Random signs make each squared gradient an estimate of the Fisher information.
    scores = [each.detach()[..., 4:].amax(dim=-1, keepdim=True).sigmoid() for each in maps]
    nudges = [torch.randn_like(each) * score for each, score in zip(maps, scores, strict=True)]
    torch.autograd.grad(maps, pictures, nudges)
    return records


def _sharing_channels(network: Network) -> list[list[str]]:
    """Groups the layers whose outputs are added together, and so must keep the same channels."""
    names = [name for name, _ in _layers(network)]

    def under(*prefixes: str) -> list[str]:
        return [name for name in names if name.startswith(prefixes)]

    groups = [
        [name for name in under(f"backbone.stages.{stage}.") if not name.endswith("conv1")]
        for stage in (1, 2, 3)
    ]
    groups[0].append(under("backbone.stages.0.")[-1])
    levels = ("top_down.mix.0.", "bottom_up.mix.0.", "bottom_up.mix.1.")
    for level in range(len(network.asff)):
        groups.append([under(levels[level])[-1], *under(f"asff.{level}.resize.")])
    return groups + [[name] for name in names if not any(name in group for group in groups)]


def _select_channels(layers: list[_LayerRecord], count: int) -> Tensor:
    """Greedily chooses the channels from which a linear map best restores all of them."""
    if count == len(layers[0].channel_importance):
        return torch.arange(count)
    active = [_at(each.values, each.sample()).relu().double() for each in layers]
    unexplained = torch.stack([each.T.cov() for each in active])
    importance = torch.stack([each.channel_importance for each in layers]).double()
    chosen: list[int] = []
    for _ in range(count):
        variances = unexplained.diagonal(dim1=1, dim2=2).clamp(min=1e-9)
        gains = ((importance[:, :, None] * unexplained**2).sum(dim=1) / variances).sum(dim=0)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        column = unexplained[:, :, best, None]
        unexplained = unexplained - column * column.mT / variances[:, best, None, None]
    return torch.tensor(sorted(chosen))


def _at(values: Tensor, cells: tuple[Tensor, ...]) -> Tensor:
    return values.movedim(1, -1)[cells]


def _patches(conv: nn.Conv2d, x: Tensor, cells: tuple[Tensor, ...]) -> Tensor:
    """Returns the input values that the filter covers at each of the cells."""
    side, step = conv.kernel_size[0], conv.stride[0]
    windows = functional.pad(x, [side // 2] * 4).unfold(2, side, step).unfold(3, side, step)
    return windows.movedim(1, 3)[cells].flatten(1)


def _least_squares(inputs: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Returns fitted weights, the mean and deviation of their outputs, and the bias."""
    centred = inputs - inputs.mean(dim=0)
    gram = (centred.T @ centred).double()
    gram += torch.eye(len(gram)) * (_RIDGE * gram.diagonal().mean() + 1e-9)
    weight = torch.linalg.solve(gram, (centred.T @ wanted).double()).float()
    spread, mean = torch.std_mean(inputs @ weight, dim=0)
    return weight.T.contiguous(), mean, spread, wanted.mean(dim=0) - mean
