"""Visual prompts: a learned frame or patch that steers a frozen image classifier to a new task."""

import scanner

from .options import PromptOptions

SUFFIXES = (".safetensors", ".pth.tar", ".pth", ".pt")


@scanner.hookimpl
def scanner_targets() -> list[scanner.TargetSpec]:
    return [
        scanner.TargetSpec(
            name="visual-prompt",
            summary="A frame or patch of pixels in front of a frozen timm or torchvision classifier.",
            paper='Bahng et al., 2022; "Quantifying Privacy Risks of Prompts in Visual Prompt Learning"',
            accepts=lambda source: isinstance(source, str) and source.endswith(SUFFIXES),
            options=PromptOptions,
            implementation="scanner_plugins.visual_prompt.loading:load",
        )
    ]


@scanner.hookimpl
def scanner_demos() -> list[scanner.DemoSpec]:
    return [
        scanner.DemoSpec(
            name="visual-prompt",
            summary="A prompt for ResNet-18 that has learnt 200 handwritten digits by heart.",
            implementation="scanner_plugins.visual_prompt.demo:prepare",
        )
    ]
