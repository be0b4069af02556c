import numpy as np
import pytest
from scipy.special import softmax

from sncat.errors import SncatError
from sncat.learning.classifiers import Classifier, class_probabilities, classes_of, probability_of_ia
from sncat.learning.examples import Examples, folds_of
from sncat.learning.storage import dump_model, load_model

NAMES, SHARES = np.array(["II", "Ia", "SLSN-I"]), np.array([0.27, 0.7, 0.03])
CENTRES = np.array([[2, 0, 0, 0], [0, 0, 0, 0], [1, 2, 0, 0]])


def sample(count, seed):
    """Return normal features around each class's centre, the classes, and Bayes's probabilities."""
    random = np.random.default_rng(seed)
    labels = random.choice(3, count, p=SHARES)
    features = (CENTRES[labels] + random.normal(size=(count, 4))).astype(np.float32)
    chi2 = ((features[:, None] - CENTRES) ** 2).sum(axis=2)
    return features, NAMES[labels], softmax(np.log(SHARES) - chi2 / 2, axis=1)


def trained(examples, method="default", classes=NAMES):
    quick = {"n_estimators": 25} | ({"steps": 60} if method == "default" else {})
    classifier = Classifier(method=method, classes=list(classes), fixed=quick)
    return classifier.train(examples, unlabelled=None, seed=0).model


def test_probabilities_are_those_of_bayes_even_for_a_rare_class():
    features, _, true = sample(3000, seed=1)
    p = class_probabilities(trained(Examples.of(*sample(5000, seed=0)[:2])), features)
    assert p.sum(axis=1) == pytest.approx(1, abs=1e-6)
    # Four standard errors of each class's share among 5,000 training objects.
    assert (np.abs(p.mean(axis=0) - true.mean(axis=0)) < 4 * np.sqrt(SHARES * (1 - SHARES) / 5000)).all()
    # The classes' shares alone would be 0.33 from Bayes's probabilities by this measure.
    assert np.mean((true * np.log(true / p)).sum(axis=1)) < 0.02


@pytest.mark.parametrize("method", ["default", "xgb", "rf"])
def test_a_class_too_rare_to_learn_gets_its_share_and_none_gets_zero(method):
    features, classes, _ = sample(200, seed=0)
    classes[0] = "IIn"
    model = load_model(dump_model(trained(Examples.of(features, classes), method, [*NAMES, "other"])))
    p = dict(zip(classes_of(model), class_probabilities(model, 5 * features).T, strict=True))
    assert list(p) == ["II", "IIn", "Ia", "SLSN-I", "other"]
    assert p["IIn"] == pytest.approx(1.5 / 202.5) and p["other"] == pytest.approx(0.5 / 202.5)
    assert min(map(min, p.values())) > 1e-5
    assert np.array_equal(p["Ia"], probability_of_ia(model, 5 * features))


def test_only_the_rows_that_calibrate_set_the_shares():
    features, classes, _ = sample(1500, seed=0)
    more = np.flatnonzero(classes == "II").repeat(3)
    rows = np.concatenate([np.arange(1500), more])
    examples = Examples.of(features[rows], classes[rows], rows)
    model = trained(examples._replace(calibration_weight=1.0 * (np.arange(len(rows)) < 1500)))
    share = class_probabilities(model, sample(3000, seed=1)[0])[:, 0].mean()
    assert share == pytest.approx(SHARES[0], abs=4 * np.sqrt(0.27 * 0.73 * (1 / 1500 + 1 / 3000)))


def test_one_learnable_class_is_refused():
    classes = np.array(["Ia"] * 10 + ["II", "II", "IIn", "IIn", "Ibc"])
    with pytest.raises(SncatError, match="two classes with 3"):
        trained(Examples.of(sample(15, seed=0)[0], classes))


def test_folds_keep_a_group_together_and_share_out_each_class():
    group = np.random.default_rng(0).permutation(np.arange(100).repeat(3))
    folds = folds_of(group < 10, group, 5, seed=1)
    assert len(set(zip(group, folds, strict=True))) == 100
    assert np.bincount(folds[group < 10]).tolist() == [6] * 5
