#!/usr/bin/env python3
"""The networks of operators.py, with random weights. As a program it exports one: operators_networks.py NAME FOLDER."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import torch

TRACED = {"opset_version": 17, "dynamo": False}
ANY_SIZE = {**TRACED, "dynamic_axes": {"x": {0: "batch", 2: "height", 3: "width"}}}
CAPTURED = {"dynamo": True, "verbose": False}

# Two inputs must change the result by this share of its largest value, or a wrong result could pass.
MIN_SIGNAL = 0.03

torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
torch.set_grad_enabled(False)


def make_pictures(batch, height=224, width=224):
    """Noise over patches of colour. Noise alone looks the same everywhere to a network."""
    patches = torch.nn.functional.interpolate(torch.rand(batch, 3, 3, 3), (height, width), mode="bilinear")
    return 0.8 * patches + 0.2 * torch.rand(batch, 3, height, width)


def make_tokens(count):
    return torch.randint(1, 30000, (1, count))


def make_sequence(steps):
    return torch.randn(steps, 1, 256)


def make_classifier(name):
    """Its normalisations get the statistics of real activations. They also get positive shifts, since with none a
    deep random network is chaotic, and magnifies rounding as no trained one does."""
    import torchvision

    model = getattr(torchvision.models, name)()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            torch.nn.init.uniform_(module.weight, 0.5, 1)
            torch.nn.init.uniform_(module.bias, 0.5, 1.5)
        if isinstance(module, torch.nn.Linear) and not module.weight.any():
            torch.nn.init.normal_(module.weight, std=0.02)
    if any(isinstance(module, torch.nn.BatchNorm2d) for module in model.modules()):
        model.train()(make_pictures(4))
    return model


def make_upscaler():
    layers = []
    for n_inputs in [3] + 16 * [64]:
        layers += [torch.nn.Conv2d(n_inputs, 64, 3, padding=1), torch.nn.PReLU(64)]
    layers += [torch.nn.Conv2d(64, 12, 3, padding=1), torch.nn.PixelShuffle(2)]
    for convolution in layers[::2]:
        torch.nn.init.kaiming_normal_(convolution.weight, a=0.25)
    return torch.nn.Sequential(*layers)


class Bert(torch.nn.Module):
    def __init__(self):
        import transformers

        super().__init__()
        self.bert = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)

    def forward(self, x):
        return self.bert(input_ids=x).last_hidden_state


class Lstm(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(256, 256, 2)

    def forward(self, x):
        return self.lstm(x)[0]


# By name: what makes the network, what makes an input to export it with, and the exporter's options.
NETWORKS = {
    "resnet50": (lambda: make_classifier("resnet50"), lambda: make_pictures(1), TRACED),
    "resnet50_any_size": (lambda: make_classifier("resnet50"), lambda: make_pictures(1), ANY_SIZE),
    "mobilenet": (lambda: make_classifier("mobilenet_v2"), lambda: make_pictures(1), TRACED),
    "efficientnet": (lambda: make_classifier("efficientnet_b0"), lambda: make_pictures(1), TRACED),
    "squeezenet": (lambda: make_classifier("squeezenet1_1"), lambda: make_pictures(1), TRACED),
    "densenet": (lambda: make_classifier("densenet121"), lambda: make_pictures(1), TRACED),
    "vit": (lambda: make_classifier("vit_b_16"), lambda: make_pictures(1), CAPTURED),
    "upscaler": (make_upscaler, lambda: make_pictures(1, 32, 32), ANY_SIZE),
    "bert": (Bert, lambda: make_tokens(128), CAPTURED),
    "lstm": (Lstm, lambda: make_sequence(100), TRACED),
}


def export(name, folder):
    """Writes NAME.onnx, and then NAME.pt for PyTorch, which shows that both are whole."""
    make_model, make_input, options = NETWORKS[name]
    torch.manual_seed(1)
    model, x = make_model().eval(), make_input()
    y = model(x)
    signal = float((model(make_input()) - y).abs().max() / y.abs().max())
    if not signal >= MIN_SIGNAL:
        sys.exit(f"Another input changes the result of {name} by only {signal:.1e}")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(model, (x,), folder / f"{name}.onnx", input_names=["x"], output_names=["y"], **options)
    torch.save(model, folder / f"{name}.part")
    (folder / f"{name}.part").rename(folder / f"{name}.pt")


def export_missing(names, folder):
    """Each in a process of its own, all at once. One that fails says why, and its rows then miss the files."""
    missing = [name for name in sorted(set(names)) if not (folder / f"{name}.pt").exists()]
    environment = dict(os.environ, OMP_NUM_THREADS=str(max(len(os.sched_getaffinity(0)) // max(len(missing), 1), 1)))
    for process in [subprocess.Popen([sys.executable, __file__, name, folder], env=environment) for name in missing]:
        process.wait()


def load(name, folder):
    return torch.load(folder / f"{name}.pt", weights_only=False)


if __name__ == "__main__":
    # A saved network names its class by the module, which must not be __main__.
    import operators_networks

    operators_networks.export(sys.argv[1], Path(sys.argv[2]))
