"""From a recipe's `[target]` to a prompt: the file's settings, the recipe's, and where they disagree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import scanner
from scanner import Arrays, InputError, Records, TargetContext
from scanner.toolkit.backbones import full_name

from . import formats
from .contents import PromptFile
from .label_maps import check_label_map
from .model import WEIGHT_SUFFIXES, VisualPrompt, backbone_source
from .options import INSETS, TEMPLATE_DEFAULTS, PromptOptions


def load(context: TargetContext, options: PromptOptions) -> VisualPrompt:
    path = options.path
    given = options.model_dump(mode="json", exclude_unset=True, exclude={"path"})
    if path is None:
        defaults = TEMPLATE_DEFAULTS.get(options.template, {})
        return VisualPrompt.untrained(context, PromptOptions.parse(scanner.merge(defaults, given)))
    file = formats.read(path, trust_code=context.trust_code)
    if given.get("backbone") in file.backbone_names:
        given["backbone"] = file.backbone_names[given["backbone"]]
    if faults := [*_unanswered(path, file, given, context.records), *_faults(path, file, given, context.folder)]:
        raise InputError(*faults)

    chosen = scanner.merge(scanner.merge(file.defaults, given), file.settings)
    if "backbone" in given:  # Perhaps a local copy of the one that the file names. The weights decide, below.
        chosen |= {key: given[key] for key in ("backbone", "backbone_architecture") if key in given}
    else:
        chosen["backbone"] = _named_backbone(path, str(chosen["backbone"]))
    if file.head:
        chosen["classes"] = _classes(path, file.head, chosen.get("classes"), context.records.classes)
    elif chosen.get("classes") is None and "label_map" not in given:
        chosen["classes"] = _without_gaps(context.records.classes)
    options = PromptOptions.parse(chosen)
    options = options.model_copy(update={"resize": options.resize or round(options.image_size / file.crop_share)})
    prompt = VisualPrompt.untrained(context, options)
    if file.backbone_digest not in (None, prompt.pipeline.backbone.digest):
        raise InputError(
            f"backbone: {path} was trained for {file.settings['backbone']}, and {options.backbone} has other weights."
        )
    head, outputs = file.head or {"label_map": prompt.fixed_label_map()}, prompt.pipeline.backbone.outputs
    if "label_map" in head:
        check_label_map(head["label_map"], len(prompt.classes), outputs)
    elif (read := head["linear"].shape[1] - 1) != outputs:
        raise InputError(f"backbone: the linear layer in {path} reads {read} outputs, and the backbone has {outputs}.")
    parameters = {"prompt": file.prompt(prompt.pipeline.layout), **head}
    source = {"file": path.name, "sha256": scanner.file_digest(path)}
    return replace(
        prompt, parameters=parameters, source=source, stated_utility=file.stated_accuracy, foreign=file.foreign
    )


def _unanswered(path: Path, file: PromptFile, given: dict[str, Any], records: Records) -> Iterator[str]:
    side = file.settings.get("resize") or given.get("resize") or 0
    shrinks = records.inputs.dtype == object or max(records.inputs.shape[1:3], default=0) > side
    for key, hint in file.unknown.items():
        if key not in given and (key != "antialias" or shrinks):
            yield f"{path} does not say its {key}, and a wrong guess would hide a leak. Set target.{key} to {hint}."


def _faults(path: Path, file: PromptFile, given: dict[str, Any], folder: Path) -> Iterator[str]:
    if "template" in file.unknown and given.get("template") in ("padding", *INSETS):
        yield f'template: the recipe says "{given["template"]}", and {path} holds a patch.'
    if not file.head and given.get("label_map") in ("frequency", "linear"):
        yield f"label_map: {path} does not hold its label map. Give the list of outputs that it was trained with."
    stated = _flat(file.settings)
    if isinstance(given.get("classes"), int) and "classes" in stated:
        stated["classes"] = len(stated["classes"])
    for key, value in _flat(given).items():
        if key == "backbone" and key in stated:
            try:
                value = backbone_source(value, folder)
            except InputError as error:
                yield f"backbone: {error}"
                continue
            if isinstance(value, Path) or str(stated[key]).lower().endswith(WEIGHT_SUFFIXES):
                continue
        if stated.get(key) is not None and stated[key] != value and key != "backbone_architecture":
            yield f"{key}: the recipe says {value}, and {path} says {stated[key]}. Leave the key out to use the file's."


def _classes(
    path: Path, head: Arrays, named: int | Sequence[str] | None, found: tuple[str, ...]
) -> int | Sequence[str]:
    """As many as the file's head has, which the records alone may not show."""
    (count,) = map(len, head.values())
    classes = named or (found if len(found) == count else _without_gaps(found))
    if (given := classes if isinstance(classes, int) else len(classes)) != count:
        raise InputError(
            f"classes: {path} has {count}, and {'the recipe says' if named else 'the records have'} "
            f"{given if named else len(found)}. Set target.classes to the names of all {count}, in the prompt's order."
        )
    return classes


def _without_gaps(classes: tuple[str, ...]) -> tuple[str, ...]:
    """With labels 0, 1 and 3, the prompt has a class 2 as well, and 3 is its fourth output."""
    numbers = sorted(int(name) for name in classes if name.isdecimal())
    if numbers and len(numbers) == len(classes) and numbers[0] <= 1 and len(numbers) <= numbers[-1] <= 2 * len(numbers):
        return tuple(map(str, range(numbers[0], numbers[-1] + 1)))
    return classes


def _named_backbone(path: Path, name: str) -> str:
    """A file may name a model, or a file of weights beside itself. It may not point anywhere else."""
    name = Path(name).name
    if not name.lower().endswith(WEIGHT_SUFFIXES) and not (path.parent / name).is_file():
        return full_name(name)
    if not (path.parent / name).is_file():
        raise InputError(f"backbone: {path} was trained for the local file {name}. Say where it is in target.backbone.")
    return str((path.parent / name).absolute())


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat
