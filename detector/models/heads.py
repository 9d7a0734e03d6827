"""Defines a network's last layers. They give raw numbers, and `box_coding` says what those mean."""

import math

import torch
from torch import Tensor, nn

from detector.models.blocks import Activation, Conv

_PRIOR_LOGIT = math.log(0.01 / 0.99)  # nearly every cell is background, so start there


class Head(nn.Module):
    """Predicts `slots` rows at each cell: `leading` numbers, then one logit a class."""

    def __init__(
        self,
        inputs: int,
        hidden: int,
        slots: int,
        leading: int,
        class_count: int,
        activation: Activation,
    ) -> None:
        super().__init__()
        self.slots = slots
        self.leading = leading
        self.hidden = Conv(inputs, hidden, 3, activation)
        self.predict = nn.Conv2d(hidden, slots * (leading + class_count), 1)
        if not self.predict.weight.is_meta:  # for which torch would take seconds to import Dynamo
            nn.init.normal_(self.predict.weight, std=0.01)
        with torch.no_grad():
            _, bias = self.rows()
            bias[:, :4] = 0
            bias[:, 4:] = _PRIOR_LOGIT

    def rows(self) -> tuple[Tensor, Tensor]:
        """Returns views of the last layer's weight and bias, indexed by slot and then by output."""
        assert self.predict.bias is not None
        return (
            self.predict.weight.unflatten(0, (self.slots, -1)),
            self.predict.bias.unflatten(0, (self.slots, -1)),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Returns a raw map of batch x rows x columns x slots x outputs."""
        return self.predict(self.hidden(x)).permute(0, 2, 3, 1).unflatten(3, (self.slots, -1))
