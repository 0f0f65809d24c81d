"""scikit-learn's models as skl2onnx writes them, against ONNX Runtime."""

import numpy as np
import pytest

import ingot
from onnx_models import assert_same, normal, run_onnxruntime, save

pytest.importorskip("skl2onnx")
from skl2onnx import to_onnx
from sklearn import ensemble, impute, linear_model, pipeline, preprocessing, svm

X = normal(120, 6)
SIGNAL = X[:, 0] * X[:, 1] + X[:, 2]
TARGETS = {
    "two": (SIGNAL > 0).astype(np.int64) * 3 + 2,
    "three": np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-0.5, 0.5])],
    "number": SIGNAL,
    "pair": np.stack([SIGNAL, X[:, 3]], 1),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (ensemble.RandomForestClassifier(7), "two"),
        (ensemble.RandomForestClassifier(7), "three"),
        (ensemble.ExtraTreesRegressor(5), "pair"),
        (ensemble.GradientBoostingClassifier(n_estimators=6), "two"),
        (ensemble.GradientBoostingClassifier(n_estimators=6), "three"),
        (ensemble.GradientBoostingRegressor(n_estimators=6), "number"),
        (linear_model.LogisticRegression(), "two"),
        (linear_model.LogisticRegression(), "three"),
        (linear_model.Ridge(), "pair"),
        (svm.SVC(), "two"),
        (svm.SVC(kernel="poly"), "three"),
        (svm.SVC(probability=True), "two"),
        (svm.SVC(probability=True, kernel="sigmoid"), "three"),
        (svm.SVR(kernel="linear"), "number"),
        (svm.OneClassSVM(), "number"),
        (
            pipeline.make_pipeline(
                impute.SimpleImputer(), preprocessing.StandardScaler(), preprocessing.Normalizer(), svm.SVR()
            ),
            "number",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_scikit_learn_export(estimator, target, device, tmp_path):
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    model = to_onnx(estimator.fit(X, TARGETS[target]), X[:1])
    engine = ingot.build(save(model, tmp_path), device=device)
    for rows in (1, 50):
        feed = {"X": normal(rows, 6, seed=1)}
        expected = run_onnxruntime(model, feed)
        for name, maps in expected.items():
            if isinstance(maps, list):
                expected[name] = np.array([[row[label] for label in estimator.classes_] for row in maps], np.float32)
        assert_same(engine.run(feed), expected)
