"""Run membership attacks of ART or SACRO-ML on one model, in the environment of peers.txt.

    python peer_attacks.py CASE.pickle ATTACK...

The case is a dict of `model`, `members` and `non_members` (each a pair X, y) and `seed`. Each ATTACK.npz holds
`scores` (higher means member), `is_member` and `seconds`. No record is scored by anything that was told whether
it is a member, so some attacks score fewer records than they were given.
"""

import logging
import pickle
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from art.attacks.inference.membership_inference import MembershipInferenceBlackBox, ShadowModels
from art.estimators.classification import SklearnClassifier
from art.utils import to_categorical
from sacroml.attacks.likelihood_attack import LIRAAttack
from sacroml.attacks.qmia_attack import QMIAAttack
from sacroml.attacks.target import Target
from sacroml.attacks.utils import qmia_hinge_score


class DeclinedError(Exception):
    """The attack says that it has no scores for this model."""


def halves(group, seed):
    inputs, labels = group
    order = np.random.default_rng(seed).permutation(len(labels))
    return [(inputs[rows], labels[rows]) for rows in np.array_split(order, 2)]


def joined(members, non_members):
    inputs, labels = (np.concatenate(pair) for pair in zip(members, non_members, strict=True))
    return inputs, labels, np.arange(len(labels)) < len(members[1])


def art_scores(attack, members, non_members):
    inputs, labels, is_member = joined(members, non_members)
    return attack.infer(inputs, labels, probabilities=True).ravel(), is_member


def art_black_box(model, members, non_members, seed):
    """Learns from half of each group. By default, a network trained for 100 epochs on probabilities and labels."""
    (known_in, scored_in), (known_out, scored_out) = halves(members, seed), halves(non_members, seed)
    attack = MembershipInferenceBlackBox(SklearnClassifier(model))
    attack.fit(*known_in, *known_out)
    return art_scores(attack, scored_in, scored_out)


def art_shadow(model, members, non_members, seed):
    """The same network, taught by shadow models: by default 3, each trained on half of the attacker's records."""
    (inputs, labels), scored_out = halves(non_members, seed)
    classifier = SklearnClassifier(model)
    shadows = ShadowModels(classifier, random_state=seed)
    inside, outside = shadows.generate_shadow_dataset(inputs, to_categorical(labels, classifier.nb_classes))
    attack = MembershipInferenceBlackBox(classifier)
    attack.fit(*inside[:2], *outside[:2], pred=inside[2], test_pred=outside[2])
    return art_scores(attack, members, scored_out)


def run_sacroml(kind, model, members, non_members, **options):
    target = Target(model=model, X_train=members[0], y_train=members[1], X_test=non_members[0], y_test=non_members[1])
    # It reuses whatever shadow models it finds in its folder, whichever target they were made for.
    with TemporaryDirectory() as folder:
        attack = kind(output_dir=folder, write_report=False, report_individual=True, **options)
        output = attack.attack(target)
    if not attack.attack_metrics:
        raise DeclinedError(output.get("fail_reason", "it cannot attack this model"))
    return attack


def sacroml_lira(model, members, non_members, seed, **options):
    """By default offline, with 100 shadow models and a variance for each record. It seeds them itself."""
    records = run_sacroml(LIRAAttack, model, members, non_members, **options).attack_metrics[0]["individual"]
    # In every mode this is the column that its own AUC ranks by, although the source calls it `pr_out`.
    return np.array(records["member_prob"]), np.array(records["member"], dtype=bool)


def sacroml_qmia(model, members, non_members, seed):
    """By default, 100 rounds of boosting towards the 99th percentile of the non-members' hinge scores."""
    # Its own report scores the non-members that it was fitted on, so half are kept from it and scored its way.
    known_out, scored_out = halves(non_members, seed)
    attack = run_sacroml(QMIAAttack, model, members, known_out, random_state=seed)
    inputs, labels, is_member = joined(members, scored_out)
    thresholds = attack.quantile_model.predict(np.column_stack([inputs, labels]))
    return qmia_hinge_score(model.predict_proba(inputs), labels) - thresholds, is_member


ATTACKS = {
    "art.black_box": art_black_box,
    "art.shadow": art_shadow,
    "sacroml.lira": sacroml_lira,
    "sacroml.lira_online": partial(sacroml_lira, mode="online-carlini"),
    "sacroml.qmia": sacroml_qmia,
}


def main(path, *names):
    case = pickle.loads(Path(path).read_bytes())
    logging.disable(logging.INFO)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # The first optimiser imports more of torch.
    for name in names:
        np.random.seed(case["seed"])  # noqa: NPY002 (the peers' attack models draw from the global generators)
        torch.manual_seed(case["seed"])
        start = time.perf_counter()
        try:
            scores, is_member = ATTACKS[name](case["model"], case["members"], case["non_members"], case["seed"])
        except DeclinedError as reason:
            print(f"{name} declined: {reason}")
            continue
        np.savez(f"{name}.npz", scores=scores, is_member=is_member, seconds=time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
