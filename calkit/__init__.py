"""Can a model's probabilities be trusted? calkit measures that, and shows where not."""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
