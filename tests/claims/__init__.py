"""What each step of each lesson claims, as checks on its slide."""

from . import chinese_bert, pretrained_models, sampling, the_bundled_model, worked_examples  # noqa: F401
