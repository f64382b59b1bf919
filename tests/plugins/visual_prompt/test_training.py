import numpy as np
import pytest
import timm
import torch

from prompts import DEVICES, digit_records, small_prompt
from scanner import TrainingJob
from scanner.testing import fitted
from scanner.toolkit.pixels import IMAGENET_MEAN, IMAGENET_STD
from scanner_plugins.visual_prompt import training
from scanner_plugins.visual_prompt.label_maps import frequency_map
from scanner_plugins.visual_prompt.options import PromptOptions, Training
from scanner_plugins.visual_prompt.templates import Layout

RECORDS = digit_records(40)


def test_the_defaults_are_the_papers():
    options = PromptOptions()
    assert 3 * len(Layout(options.template, options.image_size, options.prompt_size).cells) == 69_840
    assert (options.training.peak_rate, options.training.epochs, options.training.batch_size) == (40, 1000, 128)


def test_the_schedule_climbs_and_then_follows_half_a_cosine():
    rates = [training.learning_rate(step, 8, Training(warmup_steps=4)) for step in range(8)]
    assert rates == pytest.approx([10, 20, 30, 40, 40, 34.142, 20, 5.858], abs=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("template", ["padding", "fixed-patch", "random-patch"])
def test_the_fast_path_takes_the_steps_of_a_plain_loop(template, device):
    settings = {"optimizer": "sgd", "learning_rate": 1, "epochs": 1}
    prompt = small_prompt(RECORDS, template=template, device=device, label_map=list(range(900, 910)), training=settings)
    layout, pixels = prompt.pipeline.layout, prompt.pipeline.pixels(RECORDS.inputs)[np.arange(40)].cpu()
    images = (pixels / 255 - torch.tensor(IMAGENET_MEAN).view(3, 1, 1)) / torch.tensor(IMAGENET_STD).view(3, 1, 1)
    network = timm.create_model("resnet18.tv_in1k", pretrained=True).eval()
    start = training.initial_prompt(0, len(layout.cells))
    values = start.clone().requires_grad_()
    optimizer = torch.optim.SGD([values], lr=1, momentum=0.9)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 3)
    for step, rows in enumerate(np.split(training.epoch_order(0, 0, 40), [16, 32])):
        canvas = torch.zeros(3, 32 * 32)
        canvas[:, layout.place(0, step, 1)] = values
        logits = network(images[rows] + canvas.view(3, 32, 32))[:, 900:910]
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.tensor(RECORDS.y[rows])).backward()
        optimizer.step()
        schedule.step()
    ours = torch.tensor(fitted(prompt, RECORDS).parameters["prompt"])
    assert (ours - values).norm() < 0.02 * (values - start).norm()


@pytest.mark.parametrize("device", DEVICES)
def test_prompts_that_share_their_passes_learn_as_they_would_alone(device):
    prompt = small_prompt(RECORDS, device=device, training={"optimizer": "sgd", "learning_rate": 0.1, "epochs": 1})
    jobs = [TrainingJob(np.arange(start, stop), start) for start, stop in ((0, 20), (5, 30), (10, 40), (30, 40))]
    maps = [np.arange(10) + 10 * number for number in range(4)]
    results = []
    for cohort_size in (1, 8):  # The second is how a GPU is filled.
        trainer = training.Trainer(prompt.pipeline, prompt.options.training, torch.float32)
        trainer.cohort_size = cohort_size
        results.append([parameters["prompt"] for parameters in trainer.train(RECORDS, jobs, maps)])
    for job, alone, together in zip(jobs, *results, strict=True):
        moved = alone - training.initial_prompt(job.seed, alone.shape[1]).numpy()
        assert np.linalg.norm(together - alone) < 0.02 * np.linalg.norm(moved)


@pytest.mark.parametrize("device", DEVICES)
def test_bfloat16_moves_the_prompt_in_the_direction_that_float32_does(device):
    moves = []
    for precision in ("float32", "bfloat16"):
        settings = {"optimizer": "sgd", "epochs": 1, "batch_size": 40, "precision": precision}
        values = fitted(small_prompt(RECORDS, device=device, training=settings), RECORDS).parameters["prompt"]
        moves.append((values - training.initial_prompt(0, values.shape[1]).numpy()).ravel())
    assert 0.9 < np.corrcoef(moves)[0, 1] < 0.999999


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("optimizer", "precision"), [("sgd", "float32"), ("adam", "auto")])
def test_a_resumed_job_ends_exactly_where_an_unbroken_one_does(monkeypatch, optimizer, precision, device):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    settings = {"optimizer": optimizer, "precision": precision}
    prompt, saved = small_prompt(RECORDS, template="random-patch", device=device, training=settings), []
    (whole,) = prompt.train(RECORDS, [TrainingJob(np.arange(40), 3, save_progress=saved.append)])
    later = []
    (resumed,) = prompt.train(RECORDS, [TrainingJob(np.arange(40), 3, saved[3], later.append)])
    assert (len(saved), len(later)) == (6, 2)
    assert np.array_equal(resumed["prompt"], whole["prompt"])


def test_training_leaves_the_callers_threads_as_they_were():
    before = torch.get_num_threads()
    with torch.no_grad():
        fitted(small_prompt(RECORDS), RECORDS)
    assert torch.get_num_threads() == before


def test_the_frequency_map_gives_a_contested_output_to_the_class_that_wants_it_most():
    favourites, labels = np.array([7, 7, 7, 7, 7, 2]), np.array([1, 1, 1, 0, 0, 0])
    assert frequency_map(favourites, labels, classes=3, outputs=9).tolist() == [2, 7, 0]
