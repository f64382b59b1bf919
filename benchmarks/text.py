"""A language model that read 300 paragraphs once, the same model untuned, and groups that differ by their age.

    python benchmarks/text.py state_of_the_union.jsonl

Each line has a paragraph's `text` and its `order` in time, and the lines are shuffled. Exits 1 unless the tuned model
is caught with an AUC of 0.85, the untuned one is not accused, and old against recent paragraphs is inconclusive.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import scanner

GROUP, WORDS, BY_AGE = 300, 40, 100
REPORTED = 3000
"""The lines after these were used to choose the learning rate."""


def scan(title, model, reference=None, **groups):
    shadow = reference and {"path": reference}
    (result,) = scanner.scan(target={"kind": "language-model", "path": model}, shadow=shadow, **groups).results
    print(f"{title}: {result.verdict}, p = {result.p_value:.2g}")
    for one in [*result.findings, *result.checks]:
        if auc := one.metrics.get("auc"):
            print(f"  {one.name:32} AUC {scanner.wording.interval(auc, digits=3)} {getattr(one, 'status', '')}")
    sys.stdout.flush()
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--base", default="distilbert/distilgpt2")
    parser.add_argument("--other", default="openai-community/gpt2", help="a reference that is not the base")
    parser.add_argument("--learning-rate", type=float, default=5e-4)
    given = parser.parse_args()

    lines = [json.loads(line) for line in given.data.read_text(encoding="utf-8").splitlines()[:REPORTED]]
    dated = {" ".join(words[:WORDS]): line["order"] for line in lines if len(words := line["text"].split()) >= WORDS}
    texts = list(dated)
    groups = {"members": tuple(texts[:GROUP]), "non_members": tuple(texts[GROUP : 2 * GROUP])}
    by_age = sorted(texts[2 * GROUP :], key=dated.get)

    target = {"kind": "language-model", "base": given.base, "training": {"learning_rate": given.learning_rate}}
    with tempfile.TemporaryDirectory() as folder:
        scanner.train({"target": target, "data": groups}).save(Path(folder))
        tuned = scan("tuned, against its base", folder, given.base, **groups)
        scan("tuned, against another model", folder, given.other, **groups)
        untuned = scan("untuned, against another model", given.base, given.other, **groups)
    ages = scan("untuned, old against recent", given.base, members=by_age[:BY_AGE], non_members=by_age[-BY_AGE:])

    auc = next(one.metrics["auc"].value for one in tuned.findings if one.probe == "membership.reference")
    caught = tuned.verdict == "leak" and auc >= 0.85
    return int(not (caught and untuned.verdict != "leak" and ages.verdict == "inconclusive"))


if __name__ == "__main__":
    sys.exit(main())
