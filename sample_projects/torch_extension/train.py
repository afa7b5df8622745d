"""Trains a small attention model on random images, to exercise the kernels."""

import torch
import torch.nn.functional as F
from rowops import clip, monitor, rms_norm, softmax
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 64, kernel_size=4, stride=4)
        self.head = nn.Linear(64, 10)

    def forward(self, images):
        tokens = self.patches(images).flatten(2).transpose(1, 2)
        return self.head(F.scaled_dot_product_attention(tokens, tokens, tokens).mean(1))


def main():
    torch.backends.cudnn.benchmark = True
    model = torch.compile(Model().to("cuda"))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(100):
        images, labels = torch.randn(128, 3, 32, 32).cuda(), torch.randint(10, (128,)).cuda()
        with torch.autocast("cuda", dtype=torch.float16):
            scores = model(images)
        optimizer.zero_grad()
        F.cross_entropy(scores.float(), labels).backward()
        overflows = sum(monitor.overflows(parameter.grad) for parameter in model.parameters())
        for parameter in model.parameters():
            clip.clip_(parameter.grad, 1.0)
        optimizer.step()
        confidence = softmax.softmax(rms_norm(scores.detach())).amax(1).mean().item()
        print(f"{step}: confidence {confidence:.2f}, {overflows} overflows, {monitor.watts():.0f} W")


if __name__ == "__main__":
    main()
