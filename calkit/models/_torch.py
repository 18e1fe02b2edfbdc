"""torch, or an error that says how to get it."""

try:
    import torch
    from torch import Tensor, nn
    from torch.nn import functional
    from tqdm import tqdm
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"Training Cal-Net needs {error.name}, from calkit's extra `torch`. Run `pip install "
        'torch tqdm`, or `pip install ".[torch]"` in a clone of calkit.',
        name=error.name,
    ) from error

__all__ = ["Tensor", "functional", "nn", "torch", "tqdm"]
